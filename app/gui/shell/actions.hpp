// Creation of the actions that have both a menu entry and a button.
#pragma once

#include <QAction>
#include <QMainWindow>
#include <QToolBar>
#include <QToolButton>
#include <functional>
#include <optional>

#include "shell/icons.hpp"

namespace orthant::gui {

struct ActionSpec {
  QString name;  // Also the object name, without the mnemonic and the ellipsis.
  QString shortcut = {};
  QString tooltip = {};
  std::optional<IconId> icon = {};
};

// Adds the action to `parent`, which may be a menu.
inline QAction* create_action(QWidget* parent, const ActionSpec& spec, const std::function<void()>& callback) {
  QAction* action = parent->addAction(spec.name, QKeySequence(spec.shortcut), parent, callback);
  action->setObjectName(QString(spec.name).remove('&').remove("…"));
  if (spec.icon) action->setIcon(make_icon(*spec.icon));
  action->setIconVisibleInMenu(false);
  if (!spec.tooltip.isEmpty())
    action->setToolTip(spec.shortcut.isEmpty() ? spec.tooltip : QString("%1 (%2)").arg(spec.tooltip, spec.shortcut));
  return action;
}

inline QToolBar* create_toolbar(QMainWindow& window) {
  QToolBar* toolbar = window.addToolBar(QMainWindow::tr("Toolbar"));
  toolbar->setMovable(false);
  toolbar->toggleViewAction()->setVisible(false);
  toolbar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  toolbar->setIconSize(QSize(1, 1) * (window.fontMetrics().height() + 3));
  return toolbar;
}

inline QToolButton* create_icon_button(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setAutoRaise(true);
  return button;
}

}  // namespace orthant::gui
