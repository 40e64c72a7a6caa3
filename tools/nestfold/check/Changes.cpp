#include "check/Changes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

#include <map>

using namespace llvm;

namespace nestfold::check {
namespace {

/// A hash of what each block computes. It is blind to names, to LCSSA phis and
/// to empty blocks, so that a clone of a loop has the hashes of its original.
class Fingerprints {
public:
  explicit Fingerprints(Function &F) : Dominators(F), Loops(Dominators) {
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F)) {
      for (Instruction &I : *Block)
        Values[&I] = ofInstruction(I);
      Blocks.push_back({Block, 0});
    }
    for (auto &[Block, Print] : Blocks)
      Print = ofBlock(*Block);
    erase_if(Blocks, [](const auto &Entry) { return !Entry.second; });
    for (auto &[Block, Print] : Blocks)
      ++Counts[Print];
  }

  unsigned count(size_t Print) const {
    auto Found = Counts.find(Print);
    return Found == Counts.end() ? 0 : Found->second;
  }
  bool inLoop(const BasicBlock *Block) const { return Loops.getLoopFor(Block); }
  bool runsEveryIteration(const BasicBlock *Block) const {
    SmallVector<BasicBlock *> Latches;
    Loops.getLoopFor(Block)->getLoopLatches(Latches);
    return all_of(Latches, [&](const BasicBlock *Latch) {
      return Dominators.dominates(Block, Latch);
    });
  }

  /// Those that do anything, in reverse post-order.
  std::vector<std::pair<BasicBlock *, size_t>> Blocks;

private:
  static size_t ofType(const Type *T) {
    return hash_combine(T->getTypeID(),
                        T->getPrimitiveSizeInBits().getKnownMinValue());
  }

  size_t ofOperand(const Value *V, const Instruction &User) const {
    if (const auto *Number = dyn_cast<ConstantInt>(V))
      return hash_value(Number->getValue());
    if (const auto *Number = dyn_cast<ConstantFP>(V))
      return hash_value(Number->getValue());
    if (const auto *Parameter = dyn_cast<Argument>(V))
      return hash_value(Parameter->getArgNo());
    if (isa<GlobalValue>(V))
      return hash_value(V->getName());
    const auto *Definition = dyn_cast<Instruction>(V);
    const Loop *Around = Loops.getLoopFor(User.getParent());
    // A change ahead of a nest must not make the nest look new.
    if (!Definition ||
        (Around && !Around->getOutermostLoop()->contains(Definition)))
      return ofType(V->getType());
    return Values.lookup(Definition);
  }

  size_t ofOperands(const Instruction &I) const {
    SmallVector<size_t> Parts;
    for (const Value *Operand : I.operands())
      if (!isa<BasicBlock>(Operand))
        Parts.push_back(ofOperand(Operand, I));
    if (isa<PHINode>(I)) {
      sort(Parts);
      Parts.erase(unique(Parts), Parts.end());
      if (Parts.size() == 1)
        return Parts.front();
    }
    return hash_combine_range(Parts);
  }

  size_t ofInstruction(const Instruction &I) const {
    if (isa<PHINode>(I)) {
      if (!Loops.isLoopHeader(I.getParent()))
        return ofOperands(I);
      return hash_combine(ofType(I.getType()),
                          Loops.getLoopDepth(I.getParent()));
    }
    const auto *Comparison = dyn_cast<CmpInst>(&I);
    return hash_combine(I.getOpcode(), I.getRawSubclassOptionalData(),
                        Comparison ? Comparison->getPredicate() : 0,
                        ofType(I.getType()), ofOperands(I));
  }

  size_t ofBlock(const BasicBlock &Block) const {
    SmallVector<size_t> Parts;
    for (const Instruction &I : Block) {
      if (isa<PHINode>(I)) {
        if (Loops.isLoopHeader(&Block))
          Parts.push_back(ofOperands(I));
      } else if (!I.isTerminator() || !Block.getSingleSuccessor()) {
        Parts.push_back(Values.lookup(&I));
      }
    }
    return Parts.empty() ? 0 : size_t(hash_combine_range(Parts));
  }

  DominatorTree Dominators;
  LoopInfo Loops;
  DenseMap<const Instruction *, size_t> Values;
  std::map<size_t, unsigned> Counts;
};

} // namespace

static bool writes(const BasicBlock *Block) {
  return !isa<UnreachableInst>(Block->getTerminator()) &&
         any_of(*Block,
                [](const Instruction &I) { return I.mayWriteToMemory(); });
}

std::vector<BasicBlock *> rewrittenBlocks(Function &Before, Function &After) {
  Fingerprints Old(Before), New(After);
  auto IsNovel = [&](size_t Print) { return !Old.count(Print); };
  auto IsCopied = [&](size_t Print) {
    return New.count(Print) > Old.count(Print);
  };
  auto Anything = [](auto) { return true; };
  auto IsLoopWork = [&](BasicBlock *Block) {
    return New.inLoop(Block) &&
           (New.runsEveryIteration(Block) || writes(Block));
  };

  // From the usual kind of rewrite to one that the hashes cannot see.
  std::vector<BasicBlock *> Found;
  auto Finds = [&](auto HasChanged, auto Matters) {
    for (auto [Block, Print] : New.Blocks)
      if (HasChanged(Print) && Matters(Block))
        Found.push_back(Block);
    return !Found.empty();
  };
  if (Finds(IsNovel, IsLoopWork) || Finds(IsCopied, IsLoopWork) ||
      Finds(IsNovel, writes) || Finds(IsNovel, Anything) ||
      Finds(Anything, IsLoopWork))
    return Found;
  return {&After.getEntryBlock()};
}

std::vector<std::vector<BasicBlock *>>
nestsAmong(const std::vector<BasicBlock *> &Rewritten) {
  DominatorTree Dominators(*Rewritten.front()->getParent());
  LoopInfo Loops(Dominators);
  DenseSet<const BasicBlock *> IsNew(Rewritten.begin(), Rewritten.end());
  DenseSet<const Loop *> HasOldWork;
  for (const BasicBlock &Block : *Rewritten.front()->getParent())
    if (writes(&Block) && !IsNew.contains(&Block))
      for (const Loop *L = Loops.getLoopFor(&Block); L; L = L->getParentLoop())
        HasOldWork.insert(L);

  MapVector<const BasicBlock *, std::vector<BasicBlock *>> Nests;
  for (BasicBlock *Block : Rewritten) {
    const BasicBlock *Head = Block;
    for (const Loop *L = Loops.getLoopFor(Block); L && !HasOldWork.contains(L);
         L = L->getParentLoop())
      Head = L->getHeader();
    Nests[Head].push_back(Block);
  }
  auto Groups = make_second_range(Nests);
  return {Groups.begin(), Groups.end()};
}

} // namespace nestfold::check
