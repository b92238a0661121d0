// Shows a row for each parameter, with its name, a slider and its value.
#pragma once

#include <QWidget>

#include "document/parameter_model.hpp"

class QVBoxLayout;

namespace orthant::gui {

class ParameterList : public QWidget {
  Q_OBJECT

 public:
  explicit ParameterList(ProblemDocument& document);

  void setIntegerParameters(std::vector<std::string> names) { integer_parameters_ = std::move(names); }

 private:
  void rebuildRows();
  QWidget* makeRow(int row_index);

  ParameterModel model_;
  std::vector<std::string> integer_parameters_;
  QVBoxLayout* row_layout_;
};

}  // namespace orthant::gui
