#include "views/view.hpp"

#include <QEvent>
#include <QLabel>
#include <QVBoxLayout>

#include "rendering/gl_canvas.hpp"

namespace orthant::gui {

View::View(Session& session)
    : session_(session),
      controls_(new QWidget(this)),
      column_(new QVBoxLayout(this)),
      caption_(new QLabel),
      stale_overlay_(new QLabel(tr("<big><b>Out of date</b></big>"), this)) {
  (new QHBoxLayout(controls_))->setContentsMargins({});
  column_->setContentsMargins(2, 0, 2, 0);
  column_->setSpacing(3);
  column_->addWidget(caption_);
  caption_->setObjectName("caption");
  caption_->setTextFormat(Qt::RichText);
  caption_->setWordWrap(true);
  caption_->setAlignment(Qt::AlignTop);
  caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  caption_->setFixedHeight(2 * fontMetrics().lineSpacing() + 4);
  caption_->hide();
  stale_overlay_->setAlignment(Qt::AlignCenter);
  stale_overlay_->setAutoFillBackground(true);
  stale_overlay_->hide();
  connect(caption_, &QLabel::linkActivated, this, &View::methodRequested);
  connect(&session, &Session::updated, this, &View::invalidate);
  connect(&session.playback(), &Playback::frameChanged, this, [this] {
    needs_refresh_ = needs_refresh_ || !is_view_visible_;
    if (is_view_visible_ && displayedFrame().snapshot) showFrame();
  });
}

void View::setViewVisible(bool visible) {
  is_view_visible_ = visible;
  if (needs_refresh_) invalidate();
}

void View::invalidate() {
  needs_refresh_ = !is_view_visible_ || !session_.latestSnapshot();
  if (needs_refresh_) return;
  refresh();
  if (displayedFrame().snapshot) showFrame();
}

void View::setStale(bool is_stale) {
  stale_overlay_->setVisible(is_stale && session_.latestSnapshot());
  QColor overlay_color = palette().base().color();
  overlay_color.setAlpha(150);
  QPalette overlay_palette;
  overlay_palette.setColor(QPalette::Window, overlay_color);
  stale_overlay_->setPalette(overlay_palette);
  stale_overlay_->raise();
}

void View::addControl(QWidget* control) { controls_->layout()->addWidget(control); }

void View::addContent(QWidget* content, int stretch) { column_->insertWidget(column_->count() - 1, content, stretch); }

void View::setCaption(const QString& text) {
  if (caption_->text() == text && !caption_->isHidden()) return;
  caption_->setText(text);
  caption_->setToolTip("<p>" + text + "</p>");
  caption_->show();
}

bool View::requireOpenGL() {
  if (GlCanvas::isAvailable()) return true;
  auto* message = new QLabel(tr(
      "This view needs OpenGL 3.3, which is not available on this machine. The result and the line plots still work."));
  message->setWordWrap(true);
  message->setAlignment(Qt::AlignCenter);
  addContent(message);
  return false;
}

void View::changeEvent(QEvent* event) {
  if (event->type() == QEvent::FontChange) caption_->setFixedHeight(2 * fontMetrics().lineSpacing() + 4);
}

void View::resizeEvent(QResizeEvent* /*event*/) { stale_overlay_->resize(size()); }

}  // namespace orthant::gui
