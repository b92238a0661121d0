#include "editor/settings_form.hpp"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QToolButton>

#include "orthant/setting_descriptors.hpp"

namespace orthant::gui {

namespace {

// Returns the method of which `descriptor` is a parameter, or an empty string.
std::string_view get_parameterized_method(const SettingDescriptor& descriptor) {
  if (descriptor.key.starts_with("vegas_")) return "vegas";
  return descriptor.key == "split_fraction" ? "cubature" : "";
}

}  // namespace

SettingsForm::SettingsForm(ProblemDocument& document) : document_(document) {
  auto* form = new QFormLayout(this);
  auto* collapsible_section = new QWidget;
  auto* more_form = new QFormLayout(collapsible_section);
  for (QFormLayout* form_layout : {form, more_form}) {
    form_layout->setContentsMargins({});
    form_layout->setVerticalSpacing(3);
  }
  for (const SettingDescriptor& descriptor : get_setting_descriptors()) {
    const std::string_view method = get_parameterized_method(descriptor);
    addSettingRow(descriptor.is_primary || !method.empty() ? *form : *more_form, descriptor);
    if (method.empty()) continue;
    // A method's own parameter is shown while that method is selected, or while it has a value.
    const auto update_visibility = [this, form, row = form->rowCount() - 1, method, &descriptor] {
      const ProblemFormState& state = document_.state();
      form->setRowVisible(row, state.setting("method").toStdString() == method ||
                                   !state.setting(descriptor.key).isEmpty() ||
                                   form->itemAt(row, QFormLayout::FieldRole)->widget()->hasFocus());
    };
    update_visibility();
    connect(&document_, &ProblemDocument::changed, this, update_visibility);
  }
  addTextRow(*more_form, TextField::kExpect, tr("True value"), tr("if known"),
             tr("A formula. The convergence view then shows the true error"));
  addTextRow(*more_form, TextField::kTitle, tr("Title"), {}, tr("For the file and its reports"));
  addTextRow(*more_form, TextField::kNote, tr("Note"), {}, tr("For the file and its reports"));

  auto* toggle_button = new QToolButton;
  toggle_button->setObjectName("more settings");
  toggle_button->setText(tr("▸ More settings"));
  toggle_button->setAutoRaise(true);
  form->addRow(toggle_button);
  form->addRow(collapsible_section);
  collapsible_section->hide();
  connect(toggle_button, &QToolButton::clicked, this, [toggle_button, collapsible_section] {
    collapsible_section->setHidden(!collapsible_section->isHidden());
    toggle_button->setText(collapsible_section->isHidden() ? tr("▸ More settings") : tr("▾ More settings"));
  });
}

void SettingsForm::addSettingRow(QFormLayout& form, const SettingDescriptor& descriptor) {
  const Binding binding{
      QString::fromStdString(descriptor.key), [this, &descriptor] { return document_.state().setting(descriptor.key); },
      [this, &descriptor](const QString& text, EditKind kind) { document_.setSetting(descriptor.key, text, kind); }};
  const std::vector<std::string> choices = list_setting_choices(descriptor);
  QWidget* field = choices.empty() ? makeLineEdit(binding, QString::fromStdString(descriptor.describe_default()))
                                   : makeComboBox(binding, choices);
  field->setToolTip(QString::fromStdString(descriptor.description));
  form.addRow(QString::fromStdString(descriptor.label), field);
}

void SettingsForm::addTextRow(QFormLayout& form, TextField field, const QString& label, const QString& placeholder,
                              const QString& tooltip) {
  QWidget* line_edit =
      makeLineEdit({get_field_key(field), [this, field] { return document_.state().text(field); },
                    [this, field](const QString& text, EditKind kind) { document_.setText(field, text, kind); }},
                   placeholder);
  line_edit->setToolTip(tooltip);
  form.addRow(label, line_edit);
}

QWidget* SettingsForm::makeComboBox(const Binding& binding, const std::vector<std::string>& choices) {
  auto* combo_box = new QComboBox;
  combo_box->setObjectName(binding.key);
  for (const std::string& choice : choices) combo_box->addItem(QString::fromStdString(choice));
  const auto refresh = [combo_box, binding] {
    const QSignalBlocker blocker(combo_box);
    const QString text = binding.read();
    if (combo_box->findText(text) < 0) combo_box->addItem(text);  // The engine reports the invalid value.
    combo_box->setCurrentText(text);
  };
  refresh();
  connect(&document_, &ProblemDocument::changed, combo_box, refresh);
  connect(combo_box, &QComboBox::currentTextChanged, this,
          [binding](const QString& text) { binding.write(text, EditKind::kImmediate); });
  return combo_box;
}

QWidget* SettingsForm::makeLineEdit(const Binding& binding, const QString& placeholder) {
  auto* line_edit = new QLineEdit;
  line_edit->setObjectName(binding.key);
  line_edit->setMaxLength(INT_MAX);
  line_edit->setPlaceholderText(placeholder);
  const auto refresh = [line_edit, binding] {
    if (line_edit->text() == binding.read()) return;
    const QSignalBlocker blocker(line_edit);
    line_edit->setText(binding.read());
    if (!line_edit->hasFocus()) line_edit->setCursorPosition(0);
  };
  refresh();
  connect(&document_, &ProblemDocument::changed, line_edit, refresh);
  connect(line_edit, &QLineEdit::textChanged, this,
          [binding](const QString& text) { binding.write(text, EditKind::kTyping); });
  return line_edit;
}

}  // namespace orthant::gui
