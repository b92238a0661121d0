#include "simulations/scenario_form.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSlider>
#include <cmath>

#include "editor/formula_edit.hpp"

namespace orthant::gui {
namespace {

constexpr int kScenarioDebounceMs = 700;
// Slider position 0 means the value 0. The other positions are logarithmic, from 0.1 to 1000.
constexpr int kSliderStepsPerDecade = 25;
constexpr int kDecadeCount = 4;

QFormLayout* make_form(QWidget* parent) {
  auto* form = new QFormLayout(parent);
  form->setContentsMargins({});
  form->setVerticalSpacing(2);
  return form;
}

}  // namespace

QString get_system_title(const std::string& system) {
  if (system == "nbody") return ScenarioForm::tr("N-body");
  return system == "cascade" ? ScenarioForm::tr("Parton cascade") : ScenarioForm::tr("Guiding centre");
}

ScenarioForm::ScenarioForm()
    : preset_combo_box_(new QComboBox),
      note_label_(new QLabel),
      backend_combo_box_(new QComboBox),
      seed_edit_(new QLineEdit),
      verify_check_box_(new QCheckBox(tr("Check each step against the CPU"))) {
  preset_combo_box_->setObjectName("preset");
  preset_combo_box_->setMaxVisibleItems(20);
  preset_combo_box_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  for (const Preset& preset : list_presets())
    preset_combo_box_->addItem(get_system_title(preset.system) + ": " + QString::fromStdString(preset.name));
  note_label_->setWordWrap(true);
  backend_combo_box_->addItems({"auto", "cpu", "cuda"});
  auto* execution_settings = new QWidget;
  QFormLayout* form = make_form(execution_settings);
  form->addRow(tr("Device"), backend_combo_box_);
  form->addRow(tr("Seed"), seed_edit_);
  form->addRow(verify_check_box_);
  auto* column = new QVBoxLayout(this);
  for (QWidget* widget : std::initializer_list<QWidget*>{preset_combo_box_, note_label_, execution_settings})
    column->addWidget(widget);
  column->addStretch();

  debounce_timer_.setSingleShot(true);
  connect(&debounce_timer_, &QTimer::timeout, this, &ScenarioForm::edited);
  connect(this, &ScenarioForm::edited, &debounce_timer_, &QTimer::stop);
  connect(preset_combo_box_, &QComboBox::activated, this, [this] {
    showParameters({});
    Q_EMIT edited();
  });
  connect(backend_combo_box_, &QComboBox::activated, this, &ScenarioForm::edited);
  connect(verify_check_box_, &QCheckBox::clicked, this, &ScenarioForm::edited);
  restartOnEdit(seed_edit_);
}

void ScenarioForm::setScenario(const Scenario& scenario) {
  preset_combo_box_->setCurrentIndex(
      static_cast<int>(&find_preset(scenario.system, scenario.preset) - list_presets().data()));
  backend_combo_box_->setCurrentText(QString::fromStdString(scenario.backend));
  seed_edit_->setText(QString::number(scenario.seed));
  verify_check_box_->setChecked(scenario.verify);
  showParameters(scenario.settings);
}

Scenario ScenarioForm::scenario() const {
  const Preset& preset = list_presets()[preset_combo_box_->currentIndex()];
  Scenario scenario{.system = preset.system,
                    .preset = preset.name,
                    .backend = backend_combo_box_->currentText().toStdString(),
                    .seed = parse_count(seed_edit_->text().toStdString(), "the seed"),
                    .verify = verify_check_box_->isChecked()};
  for (const auto& [name, get_value] : value_getters_) scenario.settings[name] = get_value().toStdString();
  return scenario;
}

void ScenarioForm::showParameters(const std::map<std::string, std::string>& values) {
  const Preset& preset = list_presets()[preset_combo_box_->currentIndex()];
  note_label_->setText(QString::fromStdString(preset.note));
  value_getters_.clear();
  delete parameters_widget_;
  parameters_widget_ = new QWidget;
  QFormLayout* form = make_form(parameters_widget_);
  for (const SimulationParameter& parameter : preset.parameters) {
    auto* label = new QLabel(
        QString::fromStdString(parameter.label + (parameter.unit.empty() ? "" : " (" + parameter.unit + ")")));
    QWidget* field = makeField(
        parameter,
        QString::fromStdString(values.contains(parameter.name) ? values.at(parameter.name) : parameter.value));
    field->setObjectName(QString::fromStdString(parameter.name));
    field->setAccessibleName(label->text());
    for (QWidget* widget : {field, static_cast<QWidget*>(label)})
      widget->setToolTip(
          QString::fromStdString(parameter.name + ": " + parameter.description).toHtmlEscaped().prepend("<p>"));
    if (parameter.kind == SimulationParameter::Kind::kFormula) {
      form->addRow(label);
      form->addRow(field);
    } else {
      form->addRow(label, field);
    }
    if (parameter.is_runtime_adjustable) form->addRow("", makeSlider(parameter, static_cast<QLineEdit*>(field)));
  }
  static_cast<QVBoxLayout*>(layout())->insertWidget(2, parameters_widget_);
}

QWidget* ScenarioForm::makeField(const SimulationParameter& parameter, const QString& text) {
  if (parameter.kind == SimulationParameter::Kind::kChoice) {
    auto* combo_box = new QComboBox;
    for (const std::string& choice : parameter.choices) combo_box->addItem(QString::fromStdString(choice));
    combo_box->setCurrentText(text);
    connect(combo_box, &QComboBox::activated, this, &ScenarioForm::edited);
    value_getters_[parameter.name] = [combo_box] { return combo_box->currentText(); };
    return combo_box;
  }
  if (parameter.kind == SimulationParameter::Kind::kFormula) {
    auto* formula =
        new FormulaEdit({}, parameter.value.empty() ? tr("none") : QString(), parameter.value.empty() ? 1 : 2, 5);
    formula->setPlainText(text);
    connect(formula, &FormulaEdit::textChanged, this, [this, formula, previous_text = text]() mutable {
      if (std::exchange(previous_text, formula->toPlainText()) != formula->toPlainText())
        debounce_timer_.start(kScenarioDebounceMs);
    });
    value_getters_[parameter.name] = [formula] { return formula->toPlainText(); };
    return formula;
  }
  auto* field = new QLineEdit(text);
  restartOnEdit(field);
  value_getters_[parameter.name] = [field] { return field->text(); };
  return field;
}

void ScenarioForm::restartOnEdit(QLineEdit* field) {
  connect(field, &QLineEdit::editingFinished, this, [this, field] {
    if (!field->isModified()) return;
    field->setModified(false);
    Q_EMIT edited();
  });
}

QWidget* ScenarioForm::makeSlider(const SimulationParameter& parameter, QLineEdit* field) {
  auto* slider = new QSlider(Qt::Horizontal);
  slider->setObjectName("slider of " + QString::fromStdString(parameter.name));
  slider->setToolTip(tr("Changes take effect without restarting the simulation"));
  slider->setRange(0, kDecadeCount * kSliderStepsPerDecade);
  const auto sync_slider = [slider, field] {
    const QSignalBlocker blocker(slider);
    slider->setValue(qRound(kSliderStepsPerDecade * (1 + std::log10(std::clamp(field->text().toDouble(), 0.1, 1e9)))));
  };
  sync_slider();
  connect(field, &QLineEdit::textEdited, slider, sync_slider);
  connect(slider, &QSlider::valueChanged, this, [this, field, name = parameter.name](int slider_position) {
    field->setText(QString::number(
        slider_position == 0 ? 0 : std::pow(10, 1.0 * slider_position / kSliderStepsPerDecade - 1), 'g', 3));
    Q_EMIT parameterAdjusted(name, field->text().toStdString());
  });
  return slider;
}

}  // namespace orthant::gui
