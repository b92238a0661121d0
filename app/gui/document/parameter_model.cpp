#include "document/parameter_model.hpp"

#include <algorithm>

namespace orthant::gui {

ParameterModel::ParameterModel(ProblemDocument& document, QObject* parent)
    : QAbstractTableModel(parent), document_(document), rows_(document.state().parameters) {
  connect(&document, &ProblemDocument::changed, this, &ParameterModel::updateRows);
}

int ParameterModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int ParameterModel::columnCount(const QModelIndex& parent) const { return parent.isValid() ? 0 : kColumnCount; }

QVariant ParameterModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::EditRole)) return {};
  return index.column() == kNameColumn ? rows_[index.row()].name : rows_[index.row()].value;
}

Qt::ItemFlags ParameterModel::flags(const QModelIndex& index) const {
  return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsEditable, index.column() == kValueColumn);
}

bool ParameterModel::setData(const QModelIndex& index, const QVariant& value, int role) {
  if (index.column() != kValueColumn || (role != Qt::EditRole && role != kImmediateEditRole)) return false;
  document_.setParameterValue(index.row(), value.toString(),
                              role == Qt::EditRole ? EditKind::kTyping : EditKind::kImmediate);
  return true;
}

bool ParameterModel::removeRows(int row, int count, const QModelIndex& parent) {
  if (row < 0 || count < 1 || row + count > rowCount(parent)) return false;
  document_.applyEdit([&](ProblemFormState& state) { state.parameters.remove(row, count); });
  return true;
}

void ParameterModel::updateRows() {
  const QList<ParameterText> parameters = document_.state().parameters;
  if (!std::ranges::equal(rows_, parameters, {}, &ParameterText::name, &ParameterText::name)) {
    beginResetModel();
    rows_ = parameters;
    endResetModel();
  }
  for (int row = 0; row < rowCount(); ++row) {
    if (rows_[row] == parameters[row]) continue;
    rows_[row] = parameters[row];
    Q_EMIT dataChanged(index(row, kValueColumn), index(row, kValueColumn));
  }
}

}  // namespace orthant::gui
