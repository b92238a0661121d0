// Builds the main window's menus and its toolbar.
#pragma once

#include <QList>

class QAction;

namespace orthant::gui {

class MainWindow;

void add_menus(MainWindow& window, const QList<QAction*>& playback_actions);

}  // namespace orthant::gui
