// A dialog that lists the bundled examples, each with a thumbnail and a short description.
#pragma once

#include <QDialog>
#include <vector>

#include "shell/latest_task_runner.hpp"

class QListWidget;

namespace orthant::gui {

struct Example {
  QString path;
  QString category;
  QString view_name;  // The view that best shows this example.
};

std::vector<Example> list_examples();

class Gallery : public QDialog {
  Q_OBJECT

 public:
  explicit Gallery(QWidget* parent);

  [[nodiscard]] bool isBusy() const { return thumbnail_runner_.isBusy(); }

 Q_SIGNALS:
  void exampleChosen(const orthant::gui::Example& example);

 private:
  void renderThumbnailsFrom(int row);

  std::vector<Example> examples_ = list_examples();
  QListWidget* list_;
  LatestTaskRunner thumbnail_runner_;
};

}  // namespace orthant::gui
