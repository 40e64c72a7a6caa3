#ifndef NESTFOLD_REPORT_REFUSAL_H
#define NESTFOLD_REPORT_REFUSAL_H

#include "report/Remedy.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cassert>
#include <string>
#include <variant>

namespace nestfold {

enum class Reason {
#define NESTFOLD_REASON(Name, Message, Fix) Name,
#include "report/Reasons.def"
};

struct ReasonEntry {
  llvm::StringLiteral Name;
  llvm::StringLiteral Message;
  Remedy Fix;
};

/// The table, in the order of `Reason`.
llvm::ArrayRef<ReasonEntry> allReasons();

/// Why a loop is left alone.
struct Refusal {
  Reason Why;
  /// What stands for {0}, {1} and so on in the message.
  llvm::SmallVector<std::string, 2> Details;

  const ReasonEntry &entry() const;
  std::string message() const;
};

template <typename... Strings>
Refusal refuse(Reason Why, const Strings &...Details) {
  return {Why, {std::string(Details)...}};
}

Refusal overBudget(llvm::StringRef What, uint64_t Budget);

/// A plan, or the reason why there is none.
template <typename T> class [[nodiscard]] Result {
public:
  Result(T Value) : Outcome(std::move(Value)) {}
  Result(Refusal Why) : Outcome(std::move(Why)) {}

  explicit operator bool() const { return Outcome.index() == 0; }
  T &operator*() { return std::get<T>(Outcome); }
  const T &operator*() const { return std::get<T>(Outcome); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }
  const Refusal &refusal() const { return std::get<Refusal>(Outcome); }

private:
  std::variant<T, Refusal> Outcome;
};

} // namespace nestfold

#endif
