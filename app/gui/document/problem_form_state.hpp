// A problem as the user typed it. Unlike a Problem it can hold invalid input, so undo and crash recovery are lossless.
#pragma once

#include <QJsonObject>
#include <QStringList>
#include <array>

#include "orthant/problem.hpp"

namespace orthant::gui {

// The fields from kOver to kHistogram are lists, with one entry per line.
enum class TextField { kIntegrand, kExpect, kTitle, kNote, kOver, kLet, kTable, kSweep, kHistogram };
constexpr std::size_t kTextFieldCount = static_cast<std::size_t>(TextField::kHistogram) + 1;

// Returns the key of `field` in the problem file.
QString get_field_key(TextField field);

struct ParameterText {
  QString name;
  QString value;

  bool operator==(const ParameterText&) const = default;
};

struct ProblemFormState {
  std::array<QString, kTextFieldCount> texts;
  QList<ParameterText> parameters;
  QStringList settings;  // In the order of get_setting_descriptors(). An empty text selects the default.
  std::filesystem::path base_directory;
  ProblemSource source;

  explicit ProblemFormState(const Problem& problem = {});

  [[nodiscard]] QString& text(TextField field) { return texts.at(static_cast<std::size_t>(field)); }
  [[nodiscard]] const QString& text(TextField field) const { return texts.at(static_cast<std::size_t>(field)); }
  // Returns the non-blank lines of `field`.
  [[nodiscard]] QStringList entries(TextField field) const;
  [[nodiscard]] QString& setting(std::string_view key);
  [[nodiscard]] const QString& setting(std::string_view key) const;
  void setSettings(const Settings& values);
  // Returns the names of the variables, definitions, parameters, tables and sweeps, even if some entries are invalid.
  [[nodiscard]] QStringList listDeclaredNames() const;

  // Throws InputError if a parameter or a setting cannot be parsed.
  [[nodiscard]] Problem toProblem() const;
  // The JSON object maps each key of the problem file to its text. Missing keys get their defaults.
  [[nodiscard]] QJsonObject toJson() const;
  static ProblemFormState fromJson(const QJsonObject& fields);

  bool operator==(const ProblemFormState&) const = default;
};

}  // namespace orthant::gui
