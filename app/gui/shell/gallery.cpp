#include "shell/gallery.hpp"

#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QListWidget>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QVBoxLayout>

#include "document/document_manager.hpp"
#include "rendering/plot_frame.hpp"
#include "shell/theme.hpp"

namespace orthant::gui {
namespace {

constexpr int kNoteRole = Qt::UserRole;
constexpr int kCategoryRole = Qt::UserRole + 1;
constexpr int kThumbnailPixels = 160;

class ExampleDelegate final : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override {
    return {28 * option.fontMetrics.height(), 13 * option.fontMetrics.height() / 2};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    painter->save();
    painter->setRenderHints(QPainter::Antialiasing | QPainter::SmoothPixmapTransform);
    const bool is_highlighted = (option.state & (QStyle::State_Selected | QStyle::State_MouseOver)) != 0;
    painter->setPen(is_highlighted ? option.palette.highlight().color() : option.palette.mid().color());
    painter->setBrush(option.palette.alternateBase());
    painter->drawRoundedRect(QRectF(option.rect).adjusted(2.5, 2.5, -2.5, -2.5), 5, 5);
    QRect content_rect = option.rect.adjusted(8, 8, -8, -8);
    painter->drawImage(QRect(content_rect.topLeft(), QSize(content_rect.height(), content_rect.height())),
                       index.data(Qt::DecorationRole).value<QImage>());
    content_rect.setLeft(content_rect.left() + content_rect.height() + 10);
    const auto draw_text = [&](int role, const QColor& color, bool bold) {
      QFont font = option.font;
      font.setBold(bold);
      painter->setFont(font);
      painter->setPen(color);
      QRect text_bounds;
      painter->drawText(content_rect, Qt::TextWordWrap, index.data(role).toString(), &text_bounds);
      content_rect.setTop(text_bounds.bottom() + 2);
    };
    draw_text(kCategoryRole, get_text_color(TextRole::kMuted, option.palette), false);
    draw_text(Qt::DisplayRole, option.palette.text().color(), true);
    draw_text(kNoteRole, option.palette.text().color(), false);
    painter->restore();
  }
};

QImage render_thumbnail(const Problem& problem) {
  const VisualizationData visualization = make_preview(problem);
  const HeatMap heat_map = visualization.evaluate_heat_map(
      visualization.bounds, kThumbnailPixels * (visualization.is_one_dimensional() ? 4 : 1),
      visualization.is_one_dimensional() ? 1 : kThumbnailPixels);
  QImage image(kThumbnailPixels, kThumbnailPixels, QImage::Format_RGB32);
  image.fill(QColor(0x1b1e27));
  QPainter painter(&image);
  if (visualization.is_one_dimensional()) {
    auto [curve, undefined_intervals, y_range] = make_curve(heat_map);
    curve.color = 0xff5ec962;
    const Frame frame{
        image.rect(), {"", heat_map.bounds.low.x, heat_map.bounds.high.x}, {"", y_range.low, y_range.high}};
    painter.setRenderHint(QPainter::Antialiasing);
    paint_series(painter, curve, [&](Point point) { return frame.mapToPixel(point); });
  } else {
    // Use a logarithmic scale if a narrow peak or a pole leaves the thumbnail nearly blank on a linear one.
    Raster raster = colorize_heat_map(heat_map, false, "");
    if (std::ranges::count_if(heat_map.values, [&](double value) {
          return raster.scale.get_axis().normalize_value(value) > 0.15;
        }) < std::ssize(heat_map.values) / 40)
      raster = colorize_heat_map(heat_map, true, "");
    painter.drawImage(0, 0, to_image(raster).mirrored());
    const Frame frame{image.rect(),
                      {"", heat_map.bounds.low.x, heat_map.bounds.high.x},
                      {"", heat_map.bounds.low.y, heat_map.bounds.high.y}};
    for (const Annotation& annotation : visualization.annotations) {
      if (annotation.kind == Annotation::Kind::kMode && visualization.modes.size() < 4)
        paint_series(painter, make_series(annotation), [&](Point point) { return frame.mapToPixel(point); });
    }
  }
  return image;
}

}  // namespace

std::vector<Example> list_examples() {
  QFile file(":/resources/gallery.json");
  std::vector<Example> examples;
  for (const QJsonValue entry : QJsonDocument::fromJson(file.open(QIODevice::ReadOnly) ? file.readAll() : "").array())
    examples.push_back({QString(":/resources/examples/%1.toml").arg(entry["name"].toString()),
                        entry["field"].toString(), entry["view"].toString()});
  return examples;
}

Gallery::Gallery(QWidget* parent) : QDialog(parent), list_(new QListWidget) {
  setWindowTitle(tr("Gallery"));
  auto* search_edit = new QLineEdit;
  search_edit->setPlaceholderText(tr("Search"));
  list_->setItemDelegate(new ExampleDelegate(list_));
  list_->setFlow(QListView::LeftToRight);
  list_->setWrapping(true);
  list_->setResizeMode(QListView::Adjust);
  list_->setMouseTracking(true);
  list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  list_->verticalScrollBar()->setSingleStep(20);
  for (const Example& example : examples_) {
    const Problem problem = DocumentManager::readProblem(example.path);
    auto* item = new QListWidgetItem(QString::fromStdString(problem.title), list_);
    item->setData(kNoteRole, QString::fromStdString(problem.note));
    item->setData(kCategoryRole, example.category);
  }
  auto* layout = new QVBoxLayout(this);
  layout->addWidget(search_edit);
  layout->addWidget(list_);
  resize(56 * fontMetrics().height() + 50, 620);

  const auto choose_item = [this](const QListWidgetItem* item) {
    if (item == nullptr || item->isHidden() || !isVisible()) return;
    accept();
    Q_EMIT exampleChosen(examples_[list_->row(item)]);
  };
  connect(list_, &QListWidget::itemClicked, this, choose_item);
  connect(list_, &QListWidget::itemActivated, this, choose_item);
  connect(search_edit, &QLineEdit::returnPressed, this, [this, choose_item] { choose_item(list_->currentItem()); });
  connect(search_edit, &QLineEdit::textChanged, this, [this](const QString& query) {
    for (int row = list_->count() - 1; row >= 0; --row) {
      QListWidgetItem* item = list_->item(row);
      item->setHidden(!(item->text() + item->data(kNoteRole).toString() + item->data(kCategoryRole).toString())
                           .contains(query.trimmed(), Qt::CaseInsensitive));
      if (!item->isHidden()) list_->setCurrentItem(item);
    }
  });
  renderThumbnailsFrom(0);
}

void Gallery::renderThumbnailsFrom(int row) {
  if (row == list_->count()) return;
  thumbnail_runner_.run(
      [problem = DocumentManager::readProblem(examples_[row].path)] { return render_thumbnail(problem); },
      [this, row](const QImage& image) {
        list_->item(row)->setData(Qt::DecorationRole, image);
        renderThumbnailsFrom(row + 1);
      });
}

}  // namespace orthant::gui
