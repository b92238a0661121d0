#include "editor/parameter_list.hpp"

#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSlider>
#include <QToolButton>
#include <cmath>
#include <memory>

namespace orthant::gui {
namespace {

constexpr int kSliderStepsPerSide = 100;

// The slider spans one decade on each side of `typed_value`, or -1 to 1 if that value is zero (-10 to 10 if
// `is_integer` is set).
QString format_slider_value(const QString& typed_value, int slider_position, bool is_integer) {
  if (slider_position == 0) return typed_value;
  try {
    const double center_value = parse_parameter("a=" + typed_value.toStdString()).value;
    const double fraction = static_cast<double>(slider_position) / kSliderStepsPerSide;
    if (is_integer)
      return QString::number(std::llround(center_value == 0 ? 10 * fraction : center_value * std::pow(10, fraction)));
    return QString::number(
        QString::number(center_value == 0 ? fraction : center_value * std::pow(10, fraction), 'g', 3).toDouble());
  } catch (const InputError&) {
    return typed_value;  // The panel already displays the parse error.
  }
}

}  // namespace

ParameterList::ParameterList(ProblemDocument& document) : model_(document), row_layout_(new QVBoxLayout(this)) {
  row_layout_->setContentsMargins({});
  row_layout_->setSpacing(2);
  connect(&model_, &ParameterModel::modelReset, this, &ParameterList::rebuildRows);
  rebuildRows();
}

void ParameterList::rebuildRows() {
  while (const std::unique_ptr<QLayoutItem> item{row_layout_->takeAt(0)}) {
    model_.disconnect(item->widget());
    item->widget()->setParent(nullptr);
    item->widget()->deleteLater();
  }
  for (int row_index = 0; row_index < model_.rowCount(); ++row_index) row_layout_->addWidget(makeRow(row_index));
}

QWidget* ParameterList::makeRow(int row_index) {
  const QString name = model_.index(row_index, ParameterModel::kNameColumn).data().toString();
  const QPersistentModelIndex value_index = model_.index(row_index, ParameterModel::kValueColumn);
  const auto typed_value = std::make_shared<QString>(value_index.data().toString());
  auto* row = new QWidget;
  auto* label = new QLabel(name);
  auto* slider = new QSlider(Qt::Horizontal);
  auto* value_edit = new QLineEdit(*typed_value);
  auto* remove_button = new QToolButton;
  label->setTextFormat(Qt::PlainText);
  label->setMinimumWidth(4 * fontMetrics().averageCharWidth());
  slider->setObjectName("slider of " + name);
  slider->setAccessibleName(name);
  slider->setRange(-kSliderStepsPerSide, kSliderStepsPerSide);
  slider->setToolTip(tr("Spans one decade on each side of the typed value"));
  value_edit->setObjectName("value of " + name);
  value_edit->setFixedWidth(12 * fontMetrics().averageCharWidth());
  value_edit->setCursorPosition(0);
  remove_button->setText("×");
  remove_button->setAutoRaise(true);
  remove_button->setToolTip(tr("Remove this parameter"));
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins({});
  for (QWidget* widget : std::initializer_list<QWidget*>{label, slider, value_edit, remove_button})
    layout->addWidget(widget);

  connect(slider, &QSlider::valueChanged, this, [=, this](int slider_position) {
    value_edit->setText(format_slider_value(*typed_value, slider_position,
                                            std::ranges::count(integer_parameters_, name.trimmed().toStdString()) > 0));
    model_.setData(value_index, value_edit->text(), ParameterModel::kImmediateEditRole);
  });
  const auto center_slider = [=](const QString& text) {
    *typed_value = text;
    const QSignalBlocker blocker(slider);
    slider->setValue(0);
  };
  connect(value_edit, &QLineEdit::textEdited, this, [=, this](const QString& text) {
    center_slider(text);
    model_.setData(value_index, text, Qt::EditRole);
  });
  connect(&model_, &ParameterModel::dataChanged, row, [=] {
    const QString text = value_index.data().toString();
    if (text == value_edit->text()) return;
    value_edit->setText(text);
    value_edit->setCursorPosition(0);
    center_slider(text);
  });
  connect(remove_button, &QToolButton::clicked, this, [this, row_index] { model_.removeRow(row_index); });
  return row;
}

}  // namespace orthant::gui
