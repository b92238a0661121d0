// A highlighted message with action buttons. The banner is hidden while its message is empty.
#pragma once

#include <QFrame>
#include <functional>
#include <vector>

class QHBoxLayout;
class QLabel;

namespace orthant::gui {

class Banner : public QFrame {
 public:
  struct Action {
    QString label;
    std::function<void()> callback;
  };

  explicit Banner(const QString& object_name);

  // Shows `text` as plain text, with a button for each of `button_actions`. Clicking any button also hides the banner.
  void showMessage(const QString& text, const std::vector<Action>& button_actions = {});
  // Shows the banner over the bottom of `area` instead of in a layout, so that a message moves no other widget.
  void floatOver(QWidget* area);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  void updateFloatingGeometry();

  bool is_floating_ = false;
  QLabel* label_;
  QHBoxLayout* button_layout_;
};

}  // namespace orthant::gui
