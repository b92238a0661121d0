// The base class of all views: the interface that the window uses, and the widgets that they share.
#pragma once

#include <QImage>
#include <QWidget>

#include "shell/session.hpp"

class QHBoxLayout;
class QLabel;
class QVBoxLayout;

namespace orthant::gui {

class View : public QWidget {
  Q_OBJECT

 public:
  explicit View(Session& session);

  // Returns the widget that is placed in the title bar of the view's dock.
  [[nodiscard]] QWidget* controls() const { return controls_; }
  // A hidden view defers refresh() until it becomes visible.
  void setViewVisible(bool visible);
  [[nodiscard]] bool isViewVisible() const { return is_view_visible_; }
  void setStale(bool is_stale);

  // Returns the plot without its controls, or a null image if there is no plot.
  virtual QImage image() = 0;
  // Returns a function that builds the plot for vector export and can be called on any thread. The function is empty if
  // the view has no vector form.
  [[nodiscard]] virtual std::function<Figure()> figureFactory() const = 0;
  // Returns whether the view has finished drawing its latest data.
  [[nodiscard]] virtual bool isIdle() const { return true; }

 Q_SIGNALS:
  // Emitted when the user clicks a link to `method` in the caption.
  void methodRequested(const QString& method);

 protected:
  // Requests a refresh() after a new snapshot, or after any other change to the displayed data.
  void invalidate();
  virtual void refresh() = 0;
  // Called after refresh(), and whenever the playback moves, while the view is visible and has a frame to show.
  virtual void showFrame() {}
  [[nodiscard]] const DisplayedFrame& displayedFrame() const { return session_.playback().displayedFrame(); }

  [[nodiscard]] Session& session() const { return session_; }
  [[nodiscard]] const Result& result() const { return session_.latestSnapshot()->result; }
  void addControl(QWidget* control);
  // Inserts `content` above the caption.
  void addContent(QWidget* content, int stretch = 1);
  // `text` is rich text.
  void setCaption(const QString& text);
  // Returns whether OpenGL is available. If it is not, shows a message instead of the view's content.
  bool requireOpenGL();
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  Session& session_;
  QWidget* controls_;
  QVBoxLayout* column_;
  QLabel* caption_;
  QLabel* stale_overlay_;
  bool is_view_visible_ = false;
  bool needs_refresh_ = false;
};

}  // namespace orthant::gui
