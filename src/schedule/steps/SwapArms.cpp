#include "schedule/steps/Text.h"

#include "llvm/IR/Constants.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether \p A is the negation of the test of \p B. No body writes what its
/// own test reads, so then neither writes what either test reads.
static bool negates(const Node &A, const Node &B) {
  const auto *First = dyn_cast<If>(&A), *Second = dyn_cast<If>(&B);
  const Expr *Not = First && Second ? First->Test : nullptr;
  return Not && Not->is(Instruction::Xor) && Not->Operands[0] == Second->Test &&
         Not->Operands[1]->Literal && Not->Operands[1]->Literal->isOneValue();
}

void swapArms(Plan &P, Variable Loop, unsigned Child) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  Block Body = To.back()->Body;
  if (Child + 1 >= Body.size() || !(negates(*Body[Child], *Body[Child + 1]) ||
                                    negates(*Body[Child + 1], *Body[Child])))
    return void(P.refuse("they are not the arms of one condition"));
  std::swap(Body[Child], Body[Child + 1]);
  P.commit(textOf("swapArms", Loop, Child), Plan::Change::Computation, To,
           P.kernel().withBody(*To.back(), Body));
}

} // namespace nestfold::schedule
