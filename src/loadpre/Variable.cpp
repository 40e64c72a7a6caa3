#include "loadpre/Variable.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Instruction.h"

using namespace llvm;

namespace nestfold {

void Variable::resolve() {
  SmallMapVector<BasicBlock *, SmallVector<Mention, 2>, 4> ByBlock;
  for (const Mention &M : Mentions)
    ByBlock[M.At->getParent()].push_back(M);
  for (auto &[Block, InBlock] : ByBlock) {
    sort(InBlock, [](const Mention &A, const Mention &B) {
      return A.At->comesBefore(B.At);
    });
    Value *Latest = nullptr;
    for (const Mention &M : InBlock) {
      if (M.Held)
        Latest = M.Held;
      else
        Answers.push_back({M.At, Latest});
    }
    if (Latest)
      SSA.AddAvailableValue(Block, Latest);
  }
  for (Mention &Answer : Answers)
    if (!Answer.Held)
      Answer.Held = SSA.GetValueInMiddleOfBlock(Answer.At->getParent());
}

void Variable::replaceReads(FormUpdater &Form) {
  for (Mention &Answer : Answers) {
    Form.replaceUses(*Answer.At, *Answer.Held);
    Form.erase(*Answer.At);
  }
}

} // namespace nestfold
