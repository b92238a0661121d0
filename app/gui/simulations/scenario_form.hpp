// A form that selects a simulation preset and edits its parameters.
#pragma once

#include <QTimer>
#include <QWidget>

#include "orthant/simulate.hpp"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;

namespace orthant::gui {

class ScenarioForm : public QWidget {
  Q_OBJECT

 public:
  ScenarioForm();

  // setScenario() and scenario() throw InputError.
  void setScenario(const Scenario& scenario);
  [[nodiscard]] Scenario scenario() const;

 Q_SIGNALS:
  // Emitted after a change that requires restarting the simulation.
  void edited();
  // Emitted when the slider of a runtime-adjustable parameter moves.
  void parameterAdjusted(const std::string& name, const std::string& value);

 private:
  void showParameters(const std::map<std::string, std::string>& values);
  QWidget* makeField(const SimulationParameter& parameter, const QString& text);
  QWidget* makeSlider(const SimulationParameter& parameter, QLineEdit* field);
  void restartOnEdit(QLineEdit* field);

  QComboBox* preset_combo_box_;
  QLabel* note_label_;
  QWidget* parameters_widget_ = nullptr;
  QComboBox* backend_combo_box_;
  QLineEdit* seed_edit_;
  QCheckBox* verify_check_box_;
  std::map<std::string, std::function<QString()>> value_getters_;
  QTimer debounce_timer_;
};

// Returns the display name of `system`, such as "N-body" for "nbody".
QString get_system_title(const std::string& system);

}  // namespace orthant::gui
