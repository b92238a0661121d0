// A form with a field for each setting. All but the primary settings are in a collapsible section.
#pragma once

#include <QWidget>

#include "document/problem_document.hpp"

class QFormLayout;

namespace orthant {
struct SettingDescriptor;
}

namespace orthant::gui {

class SettingsForm : public QWidget {
  Q_OBJECT

 public:
  explicit SettingsForm(ProblemDocument& document);

 private:
  // Connects a field to one text of the document.
  struct Binding {
    QString key;
    std::function<QString()> read;
    std::function<void(const QString&, EditKind)> write;
  };

  void addSettingRow(QFormLayout& form, const SettingDescriptor& descriptor);
  void addTextRow(QFormLayout& form, TextField field, const QString& label, const QString& placeholder,
                  const QString& tooltip);
  QWidget* makeComboBox(const Binding& binding, const std::vector<std::string>& choices);
  QWidget* makeLineEdit(const Binding& binding, const QString& placeholder);

  ProblemDocument& document_;
};

}  // namespace orthant::gui
