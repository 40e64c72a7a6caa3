#include "report/Refusal.h"

#include "compat/IR.h"

using namespace llvm;

namespace nestfold {

ArrayRef<ReasonEntry> allReasons() {
  static constexpr ReasonEntry Table[] = {
#define NESTFOLD_REASON(Name, Message, Fix) {#Name, Message, Remedy::Fix},
#include "report/Reasons.def"
  };
  return Table;
}

const ReasonEntry &Refusal::entry() const {
  return allReasons()[static_cast<size_t>(Why)];
}

std::string Refusal::message() const {
  auto Detail = [&](size_t Index) {
    return Index < Details.size() ? StringRef(Details[Index]) : StringRef();
  };
  return formatSome(entry().Message.data(), Detail(0), Detail(1), Detail(2));
}

Refusal overBudget(StringRef What, uint64_t Budget) {
  return refuse(Reason::OverBudget, What, std::to_string(Budget));
}

} // namespace nestfold
