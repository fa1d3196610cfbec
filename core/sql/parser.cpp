#include "core/sql/parser.hpp"

#include <algorithm>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/sql/keywords.hpp"

namespace sluice::sql {
namespace {

using Kind = Expression::Kind;

struct Token {
  enum class Type { word, quoted_name, literal, symbol, end };

  Type type = Type::end;
  std::string text;        ///< In lower case.
  std::size_t closer = 0;  ///< For an opening bracket, where it closes.
  std::string_view as_typed;
  int line = 0;

  /// Of a name, with double quotes if it has any.
  [[nodiscard]] std::string spelling() const {
    if (type != Type::quoted_name || as_typed.starts_with('"') || as_typed.size() < 2) return std::string{as_typed};
    const std::string quote{as_typed.back()};
    return quoted_name(replace_all(std::string{as_typed.substr(1, as_typed.size() - 2)}, quote + quote, quote));
  }
};

std::vector<Token> tokens_of(std::string_view sql, SqlRules rules) {
  std::vector<Token> tokens;
  std::vector<std::size_t> open;
  int line = 1;
  const char* counted = std::to_address(sql.begin());
  for (const auto& [kind, text, quote] : scan_sql(sql, rules)) {
    Token token{Token::Type::literal, to_lower(text)};
    if (kind == SqlToken::Kind::quoted_name) token = {Token::Type::quoted_name, token.text.substr(1, text.size() - 2)};
    if (kind == SqlToken::Kind::word && !is_digit(text.front())) token.type = Token::Type::word;
    if (kind == SqlToken::Kind::symbol) {
      token.type = Token::Type::symbol;
      if (is_among(text, "( [ {")) open.push_back(tokens.size());
      if (is_among(text, ") ] }")) {
        if (open.empty()) throw NotUnderstood{"a bracket closes that was not opened"};
        tokens[open.back()].closer = tokens.size();
        open.pop_back();
      }
    }
    token.as_typed = text;
    const char* const start = std::to_address(text.begin());
    token.line = line += static_cast<int>(std::count(std::exchange(counted, start), start, '\n'));
    tokens.push_back(std::move(token));
  }
  if (!open.empty()) throw NotUnderstood{"a bracket is not closed"};
  return tokens;
}

Expression combined(Kind kind, std::vector<Expression> arguments) {
  if (arguments.size() == 1) return std::move(arguments.front());
  return {.kind = kind, .arguments = std::move(arguments)};
}

Expression wrapped(Kind kind, std::string name, Expression inner) {
  Expression outer{kind, std::move(name)};
  outer.arguments.push_back(std::move(inner));
  return outer;
}

class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_{std::move(tokens)} {}

  Query statement() {
    Query whole = query();
    while (take(";")) {
    }
    if (peek().type != Token::Type::end) fail();
    return whole;
  }

 private:
  /// Counts levels for as long as it lives.
  class Nested {
   public:
    explicit Nested(int& depth) : depth_{depth}, before_{depth} { deepen(); }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { depth_ = before_; }
    void deepen() {
      if (++depth_ > max_depth) throw NotUnderstood{formatted("it nests over {} deep", max_depth)};
    }

   private:
    int& depth_;
    int before_;
  };

  // ---- Tokens ----

  [[nodiscard]] const Token& token_at(std::size_t at) const { return at < tokens_.size() ? tokens_[at] : end_; }
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const { return token_at(at_ + ahead); }
  /// Whether the token is one of these words or symbols.
  static bool is(const Token& token, std::string_view any_of) {
    return (token.type == Token::Type::word || token.type == Token::Type::symbol) && is_among(token.text, any_of);
  }
  [[nodiscard]] bool at(std::string_view any_of) const { return is(peek(), any_of); }
  [[nodiscard]] bool at(std::string_view first, std::string_view second) const {
    return at(first) && is(peek(1), second);
  }
  bool take(std::string_view any_of) { return at(any_of) && skip(1); }
  bool take(std::string_view first, std::string_view second) { return at(first, second) && skip(2); }
  bool skip(std::size_t count) {
    at_ += count;
    return true;
  }
  /// A token, or all that a bracket holds.
  void skip_one() { at_ = std::max(at_, peek().closer) + 1; }
  void expect(std::string_view any_of) {
    if (!take(any_of)) fail();
  }
  [[noreturn]] void fail() const {
    if (peek().type == Token::Type::end) throw NotUnderstood{"it ends too soon"};
    constexpr std::size_t longest = 30;
    throw NotUnderstood{formatted("`{}` is not expected after `{}`", peek().text.substr(0, longest),
                                  token_at(at_ - 1).text.substr(0, longest))};
  }

  static bool is_name(const Token& token) {
    return token.type == Token::Type::word || token.type == Token::Type::quoted_name;
  }
  [[nodiscard]] bool at_free_name() const {
    return is_name(peek()) && (peek().type != Token::Type::word || !is_reserved(peek().text));
  }
  std::string name() {
    if (!is_name(peek())) fail();
    return tokens_[at_++].text;
  }
  std::vector<std::string> dotted_name() {
    std::vector<std::string> parts{name()};
    while (at(".") && !is(peek(1), "*")) {
      // Snowflake's db..table leaves the schema out.
      while (take(".")) {
      }
      parts.push_back(name());
    }
    return parts;
  }
  /// Each may have a type after it.
  std::vector<std::string> bracketed_names() {
    std::vector<std::string> names;
    for (bool more = take("("); more; more = take(",")) {
      names.push_back(name());
      while (!at(", )") && peek().type != Token::Type::end) skip_one();
    }
    if (!names.empty()) expect(")");
    return names;
  }

  /// Whether the bracket there holds a query, and not an expression or a join that begins with one.
  [[nodiscard]] bool holds_query(std::size_t at) const {
    if (!is(token_at(at), "(")) return false;
    for (++at; is(token_at(at), "("); ++at) {
      if (!is(token_at(token_at(at).closer + 1), ") union except intersect minus order limit")) return false;
    }
    return is(token_at(at), is(token_at(at + 1), "(") ? "select sel from values" : "select sel from table with");
  }

  // ---- Queries ----

  std::shared_ptr<const Query> bracketed_query() {
    expect("(");
    auto inner = std::make_shared<const Query>(query());
    expect(")");
    return inner;
  }

  Query query() {
    const Nested nested{depth_};
    Query whole;
    if (take("with")) with(whole);
    whole.branches.push_back(term());
    while (at("union except intersect minus")) {
      if (!at("union")) whole.unclear = to_upper(peek().text);
      skip(1);
      whole.removes_duplicates |= !take("all");
      take("distinct");
      whole.matches_by_name |= take("by", "name");
      whole.branches.push_back(term());
    }
    if (take("order", "by")) order_by(whole);
    while (at("limit offset fetch")) {
      whole.mixes = to_upper(peek().text);
      whole.line = peek().line;
      skip(1);
      take("first next");
      if (!take("all") && !at("row rows")) whole.others.push_back(expression());
      if (take(",")) whole.others.push_back(expression());
      while (take("percent row rows only with ties")) {
      }
    }
    return whole;
  }

  void with(Query& whole) {
    whole.is_recursive = take("recursive");
    do {
      if (at("select")) return;
      With each{peek().spelling(), name(), bracketed_names()};
      expect("as");
      take("not");
      take("materialized");
      each.query = bracketed_query();
      whole.with.push_back(std::move(each));
    } while (take(","));
  }

  // A window function there belongs to the select.
  void order_by(Query& whole) {
    Query& first = whole.branches.front();
    std::vector<Expression>& keys = whole.branches.size() == 1 && first.select ? first.select->others : whole.others;
    do {
      if (!take("all")) keys.push_back(expression());
      take("asc desc");
      take("nulls", "first last");
    } while (take(","));
  }

  Query term() {
    if (take("(")) {
      Query inner = query();
      expect(")");
      return inner;
    }
    Query single{.select = Select{.line = peek().line}, .line = peek().line};
    Select& select = *single.select;
    if (take("values")) {
      select.others = expressions();
      return single;
    }
    const bool lacks_list = at("from");
    if (take("select sel")) {
      select_list(single);
    } else if (at("from table")) {
      select.items.push_back({"", {Kind::star}});
    } else {
      fail();
    }
    if (take("from table")) from_items(select.from);
    // DuckDB lets the list follow the tables.
    if (lacks_list && take("select")) {
      select.items.clear();
      select_list(single);
    }
    while (clause(single)) {
    }
    return single;
  }

  void select_list(Query& single) {
    Select& select = *single.select;
    if (take("distinct", "on")) {
      select.distinct_on = bracketed();
    } else {
      select.is_distinct = take("distinct");
      take("all");
    }
    if (at("top") && peek(1).type == Token::Type::literal && skip(2)) single.mixes = "TOP";
    do {
      if (at("from )") || peek().type == Token::Type::end) return;
      Named item{"", expression()};
      if (take("as") || at_free_name() || peek().type == Token::Type::literal) {
        if (peek().type == Token::Type::symbol || peek().type == Token::Type::end) fail();
        if (!at("offset")) item.name = tokens_[at_++].text;
      }
      select.items.push_back(std::move(item));
    } while (take(","));
  }

  bool clause(Query& single) {
    Select& select = *single.select;
    if (take("where")) {
      select.where = expression();
    } else if (take("group", "by")) {
      group_by(select);
    } else if (take("having qualify")) {
      select.others.push_back(expression());
    } else if (take("window")) {
      do {
        Named window{name()};
        expect("as");
        window.value = window_keys();
        select.windows.push_back(std::move(window));
      } while (take(","));
    } else if (take("start", "with") || take("connect", "by")) {
      single.mixes = "CONNECT BY";
      take("prior");
      select.others.push_back(expression());
    } else if (take("using", "sample")) {
      single.mixes = "SAMPLE";
      sample(select.others);
    } else {
      return false;
    }
    return true;
  }

  void group_by(Select& select) {
    select.is_grouped = true;
    select.line = token_at(at_ - 1).line;
    select.groups_by_all = take("all");
    if (select.groups_by_all) return;
    do {
      if (take("grouping", "sets") || (at("rollup cube", "(") && skip(1))) {
        select.has_subtotals = true;
        select.others.push_back({.arguments = bracketed()});
      } else if (at("(") && !holds_query(at_) && !is(token_at(peek().closer + 1), ": + - * / | =")) {
        std::ranges::move(bracketed(), std::back_inserter(select.group_by));
      } else if (at_operand()) {
        select.group_by.push_back(expression());
      }
    } while (take(","));
    if (!take("with", "rollup")) return;
    select.has_subtotals = true;
    select.others.push_back({.arguments = std::exchange(select.group_by, {})});
  }

  // ---- FROM ----

  void from_items(std::vector<From>& items) {
    const Nested nested{depth_};
    for (std::optional<From> next = From{}; next; next = join()) {
      const std::size_t first = items.size();
      if (at("(") && !holds_query(at_)) {
        skip(1);
        from_items(items);
        expect(")");
        items[first].join = next->join;
        const bool is_plain = next->mixes.empty() && next->unclear.empty() && !next->only_filters;
        if (!is_plain || (first > 0 && items.size() > first + 1)) items.back().unclear = "a join in brackets";
      } else {
        table(items.emplace_back(std::move(*next)));
      }
      after_table(items.back());
    }
  }

  std::optional<From> join() {
    From item;
    if (take(",")) return at_free_name() || at("(") ? std::optional{item} : std::nullopt;
    for (; at("natural inner cross left right full outer semi anti asof positional"); skip(1)) {
      if (at("left anti")) item.join = Join::left;
      item.only_filters |= at("semi anti");
      if (at("right")) item.join = Join::right;
      if (at("full")) item.join = Join::full;
      if (at("natural")) item.unclear = "NATURAL JOIN";
      if (at("asof positional")) item.mixes = to_upper(peek().text) + " JOIN";
    }
    return take("join") ? std::optional{std::move(item)} : std::nullopt;
  }

  void table(From& item) {
    item.line = peek().line;
    if (take("lateral") && at("(")) item.unclear = "LATERAL";
    if (at("(")) {
      item.query = bracketed_query();
    } else if (take("values")) {
      item.others = expressions();
    } else {
      if (!at_free_name()) fail();
      std::size_t first = at_;
      item.name = dotted_name();
      for (item.spelling.emplace_back(); first < at_; ++first) {
        if (is(tokens_[first], ".")) {
          item.spelling.emplace_back();
        } else {
          item.spelling.back() = tokens_[first].spelling();
        }
      }
      if (at("(")) item.others.push_back(call(std::exchange(item.name, {})));
      take("with", "ordinality");
    }
  }

  void after_table(From& item) {
    for (;;) {
      if (at("on using") && (item.on || !item.using_columns.empty()) && !at("using", "sample")) {
        item.unclear = "a join within a join";
        if (item.on) item.others.push_back(*std::exchange(item.on, std::nullopt));
      }
      if (take("on")) {
        item.on = expression();
      } else if (at("using", "(") && skip(1)) {
        item.using_columns = bracketed_names();
      } else if (at("sample tablesample") && !begins_alias(peek().text, peek(1).text) && skip(1)) {
        item.mixes = "SAMPLE";
        sample(item.others);
      } else if (at("at before changes match_condition match_recognize", "(") || at("pivot unpivot")) {
        const std::string clause = name();
        if (!is_among(clause, "unpivot")) item.unclear = to_upper(clause);
        take("include exclude", "nulls");
        // A table as it was at some time is as little to be relied on as the clock.
        item.others.push_back(
            {is_among(clause, "at before changes") ? Kind::call : Kind::other, clause, "", bracketed()});
      } else if (take("as") || (at_free_name() && !item.on &&
                                (peek().type != Token::Type::word || begins_alias(peek().text, peek(1).text)))) {
        item.alias = name();
        item.column_aliases = bracketed_names();
      } else {
        return;
      }
    }
  }

  void sample(std::vector<Expression>& others) {
    others.push_back({Kind::call, "sample"});
    while (at("bernoulli system block row rows percent reservoir repeatable seed ( % .") ||
           peek().type == Token::Type::literal)
      skip_one();
  }

  // ---- Expressions ----

  std::vector<Expression> expressions() {
    std::vector<Expression> all;
    do {
      all.push_back(expression());
    } while (take(","));
    return all;
  }

  /// The expressions up to `end`, whatever words and marks part them, as in EXTRACT(year FROM ts).
  std::vector<Expression> loose(std::size_t end) {
    std::vector<Expression> all;
    while (at_ < end) {
      if (at("select")) fail();
      if (at_operand()) {
        all.push_back(expression());
      } else if (!take(",")) {
        // It stands for the word, so that what is left is not taken for all there is.
        all.push_back({Kind::literal});
        skip(1);
      }
    }
    if (at_ != end) fail();
    return all;
  }

  std::vector<Expression> bracketed() {
    if (holds_query(at_)) return {{.kind = Kind::subquery, .query = bracketed_query()}};
    if (!at("( [ {")) fail();
    std::vector<Expression> all = loose(tokens_[at_++].closer);
    skip(1);
    return all;
  }

  Expression expression() {
    const Nested nested{depth_};
    std::vector<Expression> choices;
    do {
      std::vector<Expression> conditions;
      do {
        conditions.push_back(comparison());
      } while (take("and"));
      choices.push_back(combined(Kind::all_of, std::move(conditions)));
    } while (take("or"));
    return combined(Kind::other, std::move(choices));
  }

  /// Operands and the operators between them. Their precedence matters to nothing that is asked of a query.
  Expression comparison() {
    std::vector<Expression> operands;
    bool is_plain = true;
    for (bool awaits_and = false;;) {
      while (take("not - + ~ ! @ $")) is_plain = false;
      operands.push_back(operand());
      if (at("=") && !is(peek(1), "> =") && operands.size() == 1 && skip(1)) continue;
      if (awaits_and && take("and")) {
        awaits_and = false;
        continue;
      }
      awaits_and |= at("between") || at("not", "between");
      if (!take_operator()) break;
      is_plain = false;
    }
    if (operands.size() == 1 && is_plain) return std::move(operands.front());
    return {.kind = is_plain ? Kind::equals : Kind::other, .arguments = std::move(operands)};
  }

  bool take_operator() {
    constexpr std::string_view marks = "= < > ! + - * / % | & ^ ~ : @ # ?";
    if (take(marks)) {
      // Any word may be a key in Snowflake's path:end.
      if (is(token_at(at_ - 1), ":") && peek().type == Token::Type::word && is_reserved(peek().text))
        tokens_[at_].type = Token::Type::quoted_name;
      while (take("= < > | & ~ @ # ? /") || (at("*") && is(token_at(at_ - 1), "~ *") && skip(1))) {
      }
    } else if (take("is")) {
      take("not");
      take("distinct", "from");
    } else if (!take("similar", "to") && !take("at", "time") && !take("escape collate overlaps")) {
      constexpr std::string_view words = "in like ilike rlike regexp glob between similar div mod xor";
      if (!take("not", words) && !(at(words) && !is(peek(1), ", from )") && skip(1))) return false;
      take("to symmetric");
    } else {
      take("zone");
    }
    if (at("all any some", "(")) skip(1);
    return true;
  }

  [[nodiscard]] bool at_operand() const {
    return at_free_name() || peek().type == Token::Type::literal || at("( [ { * - + ~ $ ?") ||
           (at(".") && peek(1).type == Token::Type::literal);
  }

  Expression operand() {
    Nested nested{depth_};
    for (Expression value = primary();; nested.deepen()) {
      if (take(":", ":")) {
        value = cast_to_type(std::move(value));
      } else if (at("[") || (at("filter", "(") && skip(1)) || take("within", "group")) {
        if (value.kind != Kind::call) value = wrapped(Kind::other, "", std::move(value));
        value.arguments.push_back({.arguments = bracketed()});
      } else if (take("over")) {
        value = wrapped(Kind::window, "", std::move(value));
        value.line = token_at(at_ - 1).line;
        value.arguments.push_back(window_keys());
      } else if (take(".")) {
        // A field, a method as in DuckDB's s.lower(), or the rest of a number.
        const std::string field =
            is_name(peek()) || peek().type == Token::Type::literal || at("*") ? tokens_[at_++].text : "";
        value = wrapped(Kind::other, field == "*" ? field : "", std::move(value));
        if (at("(")) value.arguments.push_back(call({field}));
      } else if (take("isnull notnull")) {
        value = wrapped(Kind::other, "", std::move(value));
      } else if (!take("ignore respect", "nulls")) {
        return value;
      }
    }
  }

  Expression cast_to_type(Expression value) {
    Expression cast = wrapped(Kind::cast, join_of(dotted_name()), std::move(value));
    while (at("precision varying (") || at("[", "]") || at("with without", "time local")) {
      if (at("with")) cast.name += " with time zone";
      if (take("with without")) {
        take("local");
        take("time", "zone");
      } else {
        cast.qualifier = peek().text;
        skip_one();
      }
    }
    return cast;
  }
  static std::string join_of(const std::vector<std::string>& parts) { return sluice::join(parts, "."); }

  Expression window_keys() {
    Expression keys{Kind::window_keys};
    if (!at("(")) return {Kind::window_keys, name()};
    const std::size_t end = tokens_[at_++].closer;
    if (at_free_name() && !at("partition rows range groups")) keys.name = name();
    if (take("partition", "by")) keys.arguments = expressions();
    keys.key_count = keys.arguments.size();
    append(keys.arguments, loose(end));
    skip(1);
    return keys;
  }

  Expression primary() {
    if (take(".") || peek().type == Token::Type::literal) {
      Expression literal{Kind::literal, peek().text};
      do {
        skip(1);
      } while (peek().type == Token::Type::literal && literal.name.starts_with('\'') && peek().text.starts_with('\''));
      return literal;
    }
    if (take("?")) return {Kind::literal};
    if (take("*")) return star("");
    if (at("( [ {")) {
      const bool is_round = at("(");
      std::vector<Expression> inner = bracketed();
      return is_round ? combined(Kind::other, std::move(inner)) : Expression{.arguments = std::move(inner)};
    }
    if (take("case")) return case_end();
    if (at("cast try_cast safe_cast", "(")) return cast();
    if (at("interval") && (peek(1).type == Token::Type::literal || is(peek(1), "( -")) && skip(1)) return interval();
    if (at("timestamp time", "with without") && is(peek(2), "time")) skip(3);
    if (!at_free_name()) fail();
    if (peek().type == Token::Type::word && peek(1).text.starts_with('\'') && peek(1).type == Token::Type::literal &&
        skip(1))
      return primary();
    return name_or_call();
  }

  Expression name_or_call() {
    const bool is_word = peek().type == Token::Type::word;
    std::vector<std::string> parts = dotted_name();
    if (take(".", "*")) return star(parts.back());
    if (at("(")) return call(parts);
    constexpr std::string_view bare_calls =
        "current_date current_time current_timestamp localtime localtimestamp sysdate systimestamp utc_date utc_time "
        "utc_timestamp current_user current_role current_schema current_catalog session_user rownum";
    if (is_word && (parts.size() == 1 ? is_among(parts[0], bare_calls) : is_among(parts.back(), "nextval currval")))
      return {Kind::call, parts.back()};
    if (is_word && parts.size() == 1 && is_among(parts[0], "null true false")) return {Kind::literal, parts[0]};
    return {Kind::column, parts.back(), parts.size() > 1 ? parts[parts.size() - 2] : ""};
  }

  Expression call(const std::vector<std::string>& parts) {
    const std::string function = join_of(parts);
    // These stand for tables or columns whose names only the warehouse knows.
    if (is_among(function, "columns identifier query query_table"))
      throw NotUnderstood{formatted("it uses {}()", function)};
    // Snowflake takes the unit without quotes.
    if (is_among(function, "date_trunc") && peek(1).type == Token::Type::word && is(peek(2), ",") &&
        is(peek(1), "second minute hour day week month quarter year"))
      tokens_[at_ + 1] = {Token::Type::literal, quoted_text(peek(1).text)};
    return {is_among(function, "exists array row table unnest any some") ? Kind::other : Kind::call, function, "",
            bracketed()};
  }

  Expression star(std::string table) {
    Expression all{Kind::star, "", std::move(table)};
    while (at("exclude replace rename") || (at("except", "(") && !holds_query(at_ + 1))) {
      skip(1);
      if (at("(")) {
        append(all.arguments, bracketed());
        continue;
      }
      do {
        all.arguments.push_back({Kind::column, dotted_name().back()});
      } while (take("as"));
    }
    if (at("ilike like")) fail();
    return all;
  }

  Expression case_end() {
    Expression choice;
    while (!take("end")) {
      if (!take("when then else")) choice.arguments.push_back(expression());
    }
    return choice;
  }

  Expression cast() {
    const std::size_t end = peek(1).closer;
    const bool may_give_null = !at("cast");
    skip(2);
    Expression value = expression();
    expect("as");
    value = cast_to_type(std::move(value));
    if (may_give_null) value.qualifier = "try";
    // What may follow, such as a FORMAT, can change its meaning.
    if (at_ != end) value.name += " and more";
    at_ = end + 1;
    return value;
  }

  Expression interval() {
    take("-");
    Expression length = wrapped(Kind::other, "", primary());
    while (
        take("year years month months week weeks day days hour hours minute minutes second seconds quarter "
             "millisecond milliseconds microsecond microseconds to")) {
    }
    return length;
  }

  std::vector<Token> tokens_;
  Token end_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Query parse_query(std::string_view sql, SqlRules rules) { return Parser{tokens_of(sql, rules)}.statement(); }

}  // namespace sluice::sql
