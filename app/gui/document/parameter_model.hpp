// An item model of a document's parameters, with one row for each.
#pragma once

#include <QAbstractTableModel>

#include "document/problem_document.hpp"

namespace orthant::gui {

class ParameterModel : public QAbstractTableModel {
 public:
  enum Column { kNameColumn, kValueColumn, kColumnCount };
  // setData() with this role is an EditKind::kImmediate edit, and with Qt::EditRole a kTyping edit.
  static constexpr int kImmediateEditRole = Qt::UserRole;

  explicit ParameterModel(ProblemDocument& document, QObject* parent = nullptr);

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
  [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role) override;
  bool removeRows(int row, int count, const QModelIndex& parent) override;

 private:
  void updateRows();

  ProblemDocument& document_;
  QList<ParameterText> rows_;  // A copy, since views must be notified before the rows change.
};

}  // namespace orthant::gui
