#include "schedule/ir/Scanner.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace nestfold::schedule {

static StringRef firstWord(StringRef Text) {
  return Text
      .take_while([](char C) { return isAlnum(C) || C == '_' || C == '.'; })
      .split("..")
      .first;
}

std::nullptr_t Scanner::fail(const Twine &Cause) {
  if (*this)
    Problem = Cause.str();
  Rest = "";
  return nullptr;
}

void Scanner::failToFind(const Twine &Wanted) {
  fail("expected " + Wanted +
       (Rest.empty() ? " at the end" : " at '" + Rest.str() + "'"));
}

Error Scanner::finish() {
  if (!Rest.empty())
    failToFind("the end of the line");
  return *this ? Error::success() : createStringError(Problem);
}

StringRef Scanner::advance(size_t Length) {
  StringRef Passed = Rest.take_front(Length);
  Rest = Rest.drop_front(Length).ltrim();
  return Passed;
}

bool Scanner::isAt(StringRef Token) const {
  return Rest.starts_with(Token) &&
         (!isAlpha(Token.front()) || firstWord(Rest) == firstWord(Token));
}

bool Scanner::take(StringRef Token) {
  return isAt(Token) && !advance(Token.size()).empty();
}

void Scanner::expect(StringRef Token) {
  if (!take(Token))
    failToFind("'" + Token + "'");
}

StringRef Scanner::word() {
  if (firstWord(Rest).empty())
    failToFind("a name");
  return advance(firstWord(Rest).size());
}

Interval::Wide Scanner::integer(Interval Allowed) {
  bool IsNegative = take("-");
  StringRef Digits = Rest.take_while(isDigit);
  uint64_t Size = 0;
  if (Digits.empty())
    failToFind("a number");
  bool Wraps = advance(Digits.size()).getAsInteger(10, Size);
  Interval::Wide Value = IsNegative ? -Interval::Wide(Size) : Size;
  if (Wraps || !Interval::of(Value).within(Allowed))
    fail("the number " + Twine(IsNegative ? "-" : "") + Digits +
         " is out of range");
  return *this ? Value : 0;
}

StringRef Scanner::bracketed() {
  int Depth = 0;
  for (auto [Index, C] : enumerate(Rest)) {
    Depth += StringRef("([{<").contains(C) - StringRef(")]}>").contains(C);
    if (Depth <= 0)
      return advance(Index + 1);
  }
  fail("a bracket is never closed");
  return "";
}

void Scanner::list(StringRef Open, StringRef Close, function_ref<void()> Read) {
  expect(Open);
  if (take(Close))
    return;
  do
    Read();
  while (take(","));
  expect(Close);
}

const Symbol *Scanner::symbol() {
  StringRef Name = word();
  const Symbol *Found = K->findSymbol(Name);
  return Found ? Found : fail("there is no variable '" + Name + "'");
}

Polynomial Scanner::factor() {
  if (take("-"))
    return -factor();
  if (!Rest.empty() && isDigit(Rest.front()))
    return int64_t(integer({0, INT64_MAX}));
  if (take("(")) {
    Polynomial Inside = polynomial();
    expect(")");
    return Inside;
  }
  if (!isAt("min") && !isAt("max") && !isAt("floor") && !isAt("choice")) {
    const Symbol *Named = symbol();
    return Named ? Polynomial(*Named) : 0;
  }
  StringRef Name = word();
  SmallVector<Polynomial> Of;
  list("(", ")", [&] { Of.push_back(polynomial()); });
  if (Of.size() != (Name == "choice" ? 3 : 2)) {
    fail("'" + Name + "' has the wrong number of operands");
    return 0;
  }
  return Name == "min"     ? K->Symbols.min(Of[0], Of[1])
         : Name == "max"   ? K->Symbols.max(Of[0], Of[1])
         : Name == "floor" ? K->Symbols.ratio(Of[0], Of[1])
                           : K->Symbols.choice(Of[0], Of[1], Of[2]);
}

Polynomial Scanner::polynomial() {
  Polynomial Sum;
  do {
    Polynomial Product = factor();
    while (take("*"))
      Product = Product * factor();
    Sum += Product;
  } while (take("+") || isAt("-"));
  if (!Sum.isValid())
    fail("a polynomial is too large, or divides by a variable");
  return Sum;
}

} // namespace nestfold::schedule
