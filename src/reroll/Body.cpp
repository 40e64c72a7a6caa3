#include "reroll/Body.h"

#include "analysis/Accesses.h"
#include "form/FormQueries.h"
#include "report/Describe.h"

#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

Result<Body> Body::of(Loop &L, const Facts &Known) {
  if (!hasCanonicalForm(L))
    return refuse(Reason::NoCanonicalForm);
  Body Code;
  Code.L = &L;
  if (!Code.findExits(Known))
    return refuse(Reason::EarlyExit, nestfold::placeOf(L));
  LoopBlocksRPO Order(&L);
  Order.perform(&Known.LI);
  for (BasicBlock *Block : Order) {
    Code.append(*Block, Known.DT.dominates(Block, L.getLoopLatch()));
    if (Code.All.size() > MaxInstructions)
      return overBudget("the number of instructions", MaxInstructions);
  }
  if (!Code.flowsForward())
    return refuse(Reason::UnsupportedJumps);
  return Code;
}

static bool testsCounter(const BasicBlock &Exiting, const Loop &L,
                         ScalarEvolution &SE) {
  auto *Test = dyn_cast<ICmpInst>(Exiting.getTerminator()->getOperand(0));
  return Test && all_of(Test->operand_values(), [&](Value *V) {
           return SE.getLoopDisposition(SE.getSCEV(V), &L) !=
                  ScalarEvolution::LoopVariant;
         });
}

/// Fails unless every exit is a branch that each iteration reaches.
bool Body::findExits(const Facts &Known) {
  SmallVector<BasicBlock *> Exiting;
  L->getExitingBlocks(Exiting);
  const BasicBlock *Latch = L->getLoopLatch();
  if (Exiting.empty() || Exiting.size() > MaxExits ||
      !all_of(Exiting, [&](BasicBlock *Block) {
        return isa<BranchInst>(Block->getTerminator()) &&
               Known.DT.dominates(Block, Latch);
      }))
    return false;
  auto Own = to_vector(make_filter_range(Exiting, [&](BasicBlock *Block) {
    return Exiting.size() == 1 || testsCounter(*Block, *L, Known.SE);
  }));
  if (Own.size() == 1)
    ExitTest = Own.front()->getTerminator();
  for (BasicBlock *Block : Exiting)
    if (Block->getTerminator() != ExitTest)
      EarlyExits.insert(Block->getTerminator());
  return true;
}

unsigned Body::exitSide(const Instruction &Exit) const {
  return L->contains(Exit.getSuccessor(0));
}

SmallVector<Use *> Body::results() const {
  SmallVector<Use *> Inputs;
  if (ExitTest)
    for (PHINode &Phi : ExitTest->getSuccessor(exitSide(*ExitTest))->phis())
      Inputs.push_back(
          &Phi.getOperandUse(Phi.getBasicBlockIndex(ExitTest->getParent())));
  return Inputs;
}

Body::Body(BasicBlock &Block) { append(Block, /*OnSpine=*/true); }

void Body::append(BasicBlock &Block, bool OnSpine) {
  unsigned Index = Blocks.size();
  unsigned Previous = Index ? Info[Blocks.back()].Spine : 0;
  Blocks.push_back(&Block);
  Info[&Block] = {Index, OnSpine ? Index : Previous, Index};
  if (OnSpine)
    Info[Blocks[Previous]].NextSpine = Index;
  for (Instruction &I : Block) {
    All.push_back(&I);
    Position[&I] = All.size();
    DeclaresAliasScopes |= isa<NoAliasScopeDeclInst>(I);
    if ((I.mayHaveSideEffects() && !isHint(I)) || isEarlyExit(I)) {
      Effects.push_back(&I);
      MayStop |=
          isEarlyExit(I) || !isGuaranteedToTransferExecutionToSuccessor(&I);
    }
  }
}

bool Body::flowsForward() const {
  return all_of(Blocks, [&](BasicBlock *Block) {
    auto IsEarlier = [&](BasicBlock *From) {
      return Info.contains(From) && Info.at(From).Index < Info.at(Block).Index;
    };
    return isa<BranchInst, SwitchInst>(Block->getTerminator()) &&
           !Block->hasAddressTaken() &&
           (Block == Blocks.front() || all_of(predecessors(Block), IsEarlier));
  });
}

bool Body::alwaysRuns(const Instruction &I) const {
  if (!L)
    return true;
  const BlockInfo &Block = Info.at(I.getParent());
  return Block.Spine == Block.Index;
}

PHINode *Body::headerPhi(Value *V) const {
  auto *Phi = dyn_cast<PHINode>(V);
  return Phi && L && Phi->getParent() == L->getHeader() ? Phi : nullptr;
}

Value *Body::initialValue(const PHINode &Phi) const {
  return Phi.getIncomingValue(Phi.getIncomingBlock(0) == Blocks.back());
}

Value *Body::nextValue(const PHINode &Phi) const {
  return Phi.getIncomingValueForBlock(Blocks.back());
}

Body::Place Body::placeOf(const Instruction &I) const {
  if (!L)
    return {};
  const BlockInfo &Block = Info.at(I.getParent());
  unsigned Fork = Block.Spine;
  if (Fork == Block.Index && isa<PHINode>(I) && Block.Index > 0)
    Fork = Info.at(Blocks[Block.Index - 1]).Spine;
  else if (Fork == Block.Index && !I.isTerminator())
    return {};
  if (Info.at(Blocks[Fork]).NextSpine <= Fork + 1)
    return {};
  return {Blocks[Fork], Block.Index - Fork};
}

ArrayRef<BasicBlock *> Body::conditional(const BasicBlock &Fork) const {
  const BlockInfo &Block = Info.at(&Fork);
  return ArrayRef(Blocks).slice(Block.Index, Block.NextSpine - Block.Index + 1);
}

unsigned Body::offsetFrom(const BasicBlock &Fork,
                          const BasicBlock &Block) const {
  return Info.at(&Block).Index - Info.at(&Fork).Index;
}

bool haveSameEdges(const Body &A, const BasicBlock &ForkOfA, const Body &B,
                   const BasicBlock &ForkOfB) {
  auto SameTarget = [&](BasicBlock *OfA, BasicBlock *OfB) {
    return A.offsetFrom(ForkOfA, *OfA) == B.offsetFrom(ForkOfB, *OfB);
  };
  auto SameTargets = [&](BasicBlock *OfA, BasicBlock *OfB) {
    return std::ranges::equal(to_vector(successors(OfA)),
                              to_vector(successors(OfB)), SameTarget);
  };
  return std::ranges::equal(A.conditional(ForkOfA).drop_back(),
                            B.conditional(ForkOfB).drop_back(), SameTargets);
}

bool standAlike(Located Model, Located Copy) {
  Body::Place Here = Model.Code.placeOf(Model.I),
              There = Copy.Code.placeOf(Copy.I);
  return !Here.Fork == !There.Fork && Here.Offset == There.Offset &&
         (Here.Fork || !isa<PHINode>(Model.I));
}

OperandMatch matchOperands(Located Model, Located Copy) {
  return standAlike(Model, Copy) ? matchOperands(Model.I, Copy.I)
                                 : OperandMatch{};
}

BasicBlock *predecessorLike(Located Model, BasicBlock &From, Located Copy) {
  unsigned Offset =
      Model.Code.offsetFrom(*Model.Code.placeOf(Model.I).Fork, From);
  return Copy.Code.conditional(*Copy.Code.placeOf(Copy.I).Fork)[Offset];
}

} // namespace nestfold
