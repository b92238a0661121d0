#include "frontend/syntax.hpp"

#include <muParserBase.h>

#include <cmath>
#include <utility>

namespace orthant {
namespace {

// muParser rejects every expression if its argument separator is the decimal separator. That is process-wide, and a
// host program may set it to a comma.
constexpr char kArgumentSeparator = '@';

// muParser sees only one variable and one function, so its rules for names, numbers and locales never apply. In its
// bytecode, values appear in text order, and calls in the order of their closing brackets.
class Grammar final : public mu::ParserBase {
 public:
  Grammar() {
    DefineNameChars("fv");
    DefineOprtChars("+-*/^<>=!&|?:");
    DefineInfixOprtChars("-");
    SetArgSep(kArgumentSeparator);
    EnableOptimizer(false);
    DefineInfixOprt("-", +[](double) { return 0.0; });
    DefineVar("v", &value_);
    DefineFun("f", +[](const double*, int) { return 0.0; });
  }

 private:
  void InitCharSets() override {}
  void InitFun() override {}
  void InitConst() override {}
  void InitOprt() override {}

  double value_ = 0;
};

struct PlaceholderExpression {
  std::string text;
  std::vector<const Token*> values;
  std::vector<const Token*> calls;
};

PlaceholderExpression make_placeholder_expression(std::span<const Token> tokens) {
  using TokenKind = Token::Kind;
  PlaceholderExpression expression;
  std::vector<const Token*> open_brackets;  // The function token of each open bracket, or null.
  bool is_negative = false;
  for (const Token& token : tokens) {
    // muParser accepts only one unary sign, so consecutive signs are merged.
    if (token.kind == TokenKind::kSign) {
      is_negative = is_negative != (token.text == "-");
      continue;
    }
    if (std::exchange(is_negative, false)) expression.text += '-';
    const bool is_value = token.kind == TokenKind::kNumber || token.kind == TokenKind::kName;
    const bool follows_function = &token != tokens.data() && (&token - 1)->kind == TokenKind::kFunction;
    if (is_value) expression.values.push_back(&token);
    if (token.kind == TokenKind::kOpen)
      open_brackets.push_back(follows_function ? &token - 1 : (token.text == "[" ? &token : nullptr));
    if (token.kind == TokenKind::kOpen || token.kind == TokenKind::kClose) {
      expression.text += token.kind == TokenKind::kClose ? ")" : (open_brackets.back() == nullptr ? "(" : "f(");
    } else if (token.kind == TokenKind::kComma) {
      expression.text += kArgumentSeparator;
    } else if (token.kind != TokenKind::kFunction) {
      expression.text += is_value ? "v" : token.text;
    }
    if (token.kind != TokenKind::kClose) continue;
    if (open_brackets.back() != nullptr) expression.calls.push_back(open_brackets.back());
    open_brackets.pop_back();
  }
  return expression;
}

}  // namespace

SyntaxTree parse_tokens(std::span<const Token> tokens) {
  const PlaceholderExpression expression = make_placeholder_expression(tokens);
  Grammar grammar;
  try {
    grammar.SetExpr(expression.text);
    grammar.Eval();  // Builds the bytecode.
  } catch (const mu::ParserError& error) {
    throw SyntaxError{error.GetCode() == mu::ecEXPRESSION_TOO_LONG
                          ? "the formula is over the limit of about 20,000 symbols; move parts of it into definitions"
                          : "the formula cannot be parsed: " + error.GetMsg()};
  }
  using Kind = SyntaxTree::Kind;
  SyntaxTree syntax;
  std::vector<int> stack;
  const auto reduce = [&](Kind kind, Token token, int operand_count) {
    const int node_index = syntax.get_root() + 1;
    syntax.nodes.push_back({kind,
                            std::move(token),
                            {stack.end() - operand_count, stack.end()},
                            operand_count == 0 ? node_index : syntax.nodes[stack.end()[-operand_count]].subtree_begin});
    for (const int operand : syntax.nodes.back().operands) syntax.nodes[operand].parent = node_index;
    stack.resize(stack.size() - operand_count);
    stack.push_back(syntax.get_root());
  };
  // An operator token gets the source range of the last node of its operands.
  const auto make_operator_token = [&](const char* text) {
    const Token& last = syntax.nodes.back().token;
    return Token{Token::Kind::kOperator, text, last.offset, last.length};
  };
  auto value = expression.values.begin();
  auto call = expression.calls.begin();
  for (const mu::SToken* code = grammar.GetByteCode().GetBase(); code->Cmd != mu::cmEND; ++code) {
    if (code->Cmd == mu::cmVAR) {
      reduce((*value)->kind == Token::Kind::kNumber ? Kind::kNumber : Kind::kName, **value, 0);
      ++value;
    } else if (code->Cmd == mu::cmFUNC && code->Fun.argc < 0) {
      const Token* head = *call++;
      reduce(head->text == "[" ? Kind::kList : (head[1].text == "[" ? Kind::kIndex : Kind::kCall), *head,
             -code->Fun.argc);
    } else if (code->Cmd == mu::cmFUNC) {
      reduce(Kind::kNegate, make_operator_token("-"), 1);
    } else if (code->Cmd == mu::cmENDIF) {
      reduce(Kind::kCondition, make_operator_token("?"), 3);
    } else if (code->Cmd <= mu::cmLOR) {
      reduce(Kind::kBinary, make_operator_token(grammar.GetOprtDef()[code->Cmd]), 2);
    }
  }
  return syntax;
}

}  // namespace orthant
