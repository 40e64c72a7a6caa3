#include "report/Remedy.h"

#include "llvm/Support/ErrorHandling.h"

llvm::StringRef nestfold::adviceOf(Remedy R) {
  switch (R) {
  case Remedy::None:
    return "";
  case Remedy::AddRestrict:
    return "declare the pointers restrict if they never overlap";
  case Remedy::HoistCall:
    return "move the call out of the loop, or let it be inlined";
  case Remedy::AllowReassociation:
    return "allow reassociation, with #pragma clang fp reassociate(on) or "
           "-ffast-math";
  case Remedy::WidenCounter:
    return "give the counter a wider type, such as size_t";
  case Remedy::OptimizeForSpeed:
    return "build this function with -O2 or -O3";
  }
  llvm_unreachable("every remedy has advice");
}
