#include "fortran/Statement.h"

#include "fortran/Runtime.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace nestfold::fortran {

constexpr unsigned InstructionBudget = 2000;

Use &CountedLoop::startOf(PHINode &Phi) const {
  return Phi.getOperandUse(L->contains(Phi.getIncomingBlock(0)) ? 1 : 0);
}

bool CountedLoop::hasResults() const {
  for (const BasicBlock *Block : L->blocks())
    for (const Instruction &I : *Block)
      for (const User *U : I.users())
        if (!L->contains(cast<Instruction>(U)))
          return true;
  return false;
}

std::optional<int64_t> stepOf(const PHINode &Phi, const Loop &L) {
  if (Phi.getParent() != L.getHeader() || Phi.getNumIncomingValues() != 2 ||
      !L.getLoopLatch() || !Phi.getType()->isIntegerTy(64))
    return std::nullopt;
  Value *Next = Phi.getIncomingValueForBlock(L.getLoopLatch());
  const APInt *Step;
  if (match(Next, m_Add(m_Specific(&Phi), m_APInt(Step))))
    return Step->getSExtValue();
  if (match(Next, m_Sub(m_Specific(&Phi), m_APInt(Step))))
    return (-*Step).getSExtValue();
  return std::nullopt;
}

std::optional<CountedLoop> asCounted(Loop &L) {
  BasicBlock *Header = L.getHeader(), *Body, *Exit;
  Value *Tested;
  if (L.getExitingBlock() != Header ||
      !match(Header->getTerminator(),
             m_Br(m_SpecificICmp(ICmpInst::ICMP_SGT, m_Value(Tested), m_Zero()),
                  Body, Exit)) ||
      !L.contains(Body) || any_of(*Header, [](const Instruction &I) {
        return I.mayReadOrWriteMemory();
      }))
    return std::nullopt;
  auto *Left = dyn_cast<PHINode>(Tested);
  if (!Left || stepOf(*Left, L) != -1)
    return std::nullopt;
  CountedLoop Found{&L, Left, nullptr, Exit};
  Found.Count = Found.startOf(*Left);
  return Found;
}

bool isDivision(Instruction &I, uint64_t &Bits) {
  return I.getType()->isIntegerTy(64) &&
         match(&I, m_AShr(m_Value(), m_ConstantInt(Bits))) && Bits < 8;
}

Value *addressWrittenBy(Instruction &I) {
  if (auto *Store = dyn_cast<StoreInst>(&I))
    return Store->getPointerOperand();
  auto *Block = dyn_cast<MemIntrinsic>(&I);
  return Block ? Block->getRawDest() : nullptr;
}

Value *addressReadBy(Instruction &I) {
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return Load->getPointerOperand();
  auto *Copy = dyn_cast<MemTransferInst>(&I);
  return Copy ? Copy->getRawSource() : nullptr;
}

const Value &rootOf(const Value &Address) {
  return *getUnderlyingObject(&Address, /*MaxLookup=*/0);
}

Value &rootOf(Value &Address) {
  return *getUnderlyingObject(&Address, /*MaxLookup=*/0);
}

SmallVector<Use *> finalUsesOf(Value &Pointer) {
  SmallVector<Use *> Uses;
  for (Use &U : Pointer.uses()) {
    if (isa<GetElementPtrInst>(U.getUser()))
      append_range(Uses, finalUsesOf(*U.getUser()));
    else
      Uses.push_back(&U);
  }
  return Uses;
}

/// Whether \p Pointer is only written through, given to the library as the
/// source of an assignment, and asked what to free.
static bool isOnlyFilled(const Value &Pointer) {
  return all_of(Pointer.uses(), [](const Use &U) {
    const User *By = U.getUser();
    if (isa<GetElementPtrInst>(By))
      return isOnlyFilled(*By);
    if (isa<LoadInst>(By))
      return By->hasOneUse() && isFree(*By->user_back());
    if (isa<MemIntrinsic>(By))
      return U.getOperandNo() == 0;
    return (isa<StoreInst>(By) || isAssign(*By)) && U.getOperandNo() == 1;
  });
}

bool Statement::isPrivate(const Value &Address) const {
  const Value &Root = rootOf(Address);
  return isa<AllocaInst>(Root) ? isOnlyFilled(Root)
                               : isMalloc(Root) && contains(Root);
}

static bool isPlain(const Instruction &I) {
  if (isa<LoadInst, StoreInst, MemIntrinsic>(I))
    return !I.isVolatile() && !I.isAtomic();
  if (I.isTerminator())
    return isa<BranchInst>(I);
  const auto *Call = dyn_cast<CallInst>(&I);
  return isMalloc(I) || isFree(I) ||
         (Call && Call->onlyAccessesInaccessibleMemory() &&
          Call->willReturn() && Call->doesNotThrow()) ||
         (!I.mayReadOrWriteMemory() && !I.mayHaveSideEffects());
}

std::optional<Refusal> Statement::collect(Instruction &End) {
  SmallVector<Instruction *> Starts{First}, AllWriters;
  while (!Starts.empty()) {
    Instruction *I = Starts.pop_back_val();
    BasicBlock *Block = I->getParent();
    if (!Known->DT.dominates(First->getParent(), Block))
      return refuse(Reason::IrregularTemporary);
    for (; I && I != &End && Inside.insert(I).second; I = I->getNextNode()) {
      if (!isPlain(*I))
        return refuse(Reason::SideEffect, "a call in the statement");
      if (Inside.size() > InstructionBudget)
        return overBudget("the size of the statement", InstructionBudget);
      // What follows one exit of several is not sure to run.
      if (I == &Block->front() && Known->LI.isLoopHeader(Block) && I != First &&
          !Known->LI.getLoopFor(Block)->getExitingBlock())
        return refuse(Reason::IrregularTemporary);
      if (addressWrittenBy(*I))
        AllWriters.push_back(I);
    }
    if (I)
      continue;
    for (BasicBlock *Next : successors(Block)) {
      if (Next == First->getParent())
        return refuse(Reason::IrregularTemporary);
      Starts.push_back(&Next->front());
    }
  }
  for (Instruction *Writer : AllWriters)
    if (!isPrivate(*addressWrittenBy(*Writer)))
      Writers.push_back(Writer);
  return std::nullopt;
}

bool Statement::isOwn(const Loop *L) const {
  return L && contains(*L->getHeader()->getTerminator()) &&
         contains(L->getHeader()->front());
}

/// Whether \p Branch chooses between flang's two versions of a loop.
static bool testsStrides(const BranchInst &Branch, const LoopInfo &LI) {
  auto StartsLoop = [&](const BasicBlock *First) {
    return First && LI.isLoopHeader(First) &&
           LI.getLoopFor(First)->getParentLoop() ==
               LI.getLoopFor(Branch.getParent());
  };
  const BasicBlock *Taken = Branch.getSuccessor(0);
  return match(Branch.getCondition(),
               m_CombineOr(
                   m_SpecificICmp(ICmpInst::ICMP_EQ, m_Value(), m_Value()),
                   m_And(m_Value(), m_Value()))) &&
         (StartsLoop(Taken) || StartsLoop(Taken->getSingleSuccessor()));
}

void Statement::follow(BasicBlock &Block) {
  if (!Followed.insert(&Block).second)
    return;
  for (Instruction &I : Block)
    if (contains(I) && (addressReadBy(I) || addressWrittenBy(I)))
      Accesses.push_back(&I);
  if (&Block == Last)
    return;
  auto *Branch = cast<BranchInst>(Block.getTerminator());
  SmallVector<BasicBlock *, 2> Next(successors(&Block));
  Loop *L = Known->LI.getLoopFor(&Block);
  if (isOwn(L) && L->isLoopExiting(&Block)) {
    if (!L->contains(Next.front()))
      std::swap(Next.front(), Next.back());
  } else if (Branch->isConditional()) {
    if (testsStrides(*Branch, Known->LI) &&
        isInvariant(*Branch->getCondition())) {
      Assumed.push_back(Branch);
      Next.pop_back();
    } else {
      Forks.push_back(Branch);
    }
  }
  for (BasicBlock *To : Next)
    follow(*To);
}

Result<Statement> Statement::between(Instruction &First, Instruction &End,
                                     Instruction &Temporary,
                                     const Facts &Known) {
  if (!Known.DT.dominates(&First, &End) ||
      Known.LI.getLoopFor(First.getParent()) !=
          Known.LI.getLoopFor(End.getParent()))
    return refuse(Reason::IrregularTemporary);
  Statement S(First, Temporary, Known);
  if (std::optional<Refusal> Why = S.collect(End))
    return *Why;
  S.Last = End.getParent();
  S.follow(*First.getParent());
  return S;
}

bool Statement::hasForkIn(const Loop *L) const {
  return any_of(Forks, [&](const BranchInst *Fork) {
    return Known->LI.getLoopFor(Fork->getParent()) == L;
  });
}

bool Statement::isCertain(const Instruction &I) {
  const BasicBlock *Block = I.getParent();
  if (!Followed.contains(Block))
    return false;
  for (Loop *L = Known->LI.getLoopFor(Block); isOwn(L);
       L = L->getParentLoop()) {
    std::optional<CountedLoop> Counted = asCounted(*L);
    if (!Counted || !isInvariant(*Counted->Count))
      return false;
    if (hasForkIn(L) && !Known->DT.dominates(Block, L->getLoopLatch()))
      return false;
    Block = L->getHeader();
  }
  return !hasForkIn(Known->LI.getLoopFor(Last)) ||
         Known->DT.dominates(Block, Last);
}

SmallVector<CountedLoop, 4> Statement::loopsAround(const Instruction &I) const {
  SmallVector<CountedLoop, 4> Loops;
  for (Loop *L = Known->LI.getLoopFor(I.getParent()); isOwn(L);
       L = L->getParentLoop())
    if (std::optional<CountedLoop> Counted = asCounted(*L))
      Loops.push_back(*Counted);
  return Loops;
}

SmallVector<CallInst *> Statement::freesBefore(Instruction &Later) const {
  SmallVector<CallInst *> Frees;
  SmallSetVector<BasicBlock *, 16> Earlier;
  Earlier.insert(Later.getParent());
  for (size_t Next = 0; Next < Earlier.size(); ++Next) {
    for (Instruction &I : *Earlier[Next])
      if (contains(I) && isFree(I))
        Frees.push_back(cast<CallInst>(&I));
    if (Earlier[Next] != First->getParent())
      for (BasicBlock *From : predecessors(Earlier[Next]))
        if (contains(*From->getTerminator()))
          Earlier.insert(From);
  }
  return Frees;
}

bool Statement::isUnchanged(LoadInst &Load) {
  Value *Address = Load.getPointerOperand();
  bool RunsOnce = !isOwn(Known->LI.getLoopFor(Load.getParent()));
  return !isPrivate(*Address) && all_of(Writers, [&](Instruction *Writer) {
    return (RunsOnce && Known->DT.dominates(&Load, Writer)) ||
           Known->AA.isNoAlias(Address, addressWrittenBy(*Writer));
  });
}

Statement::Degree Statement::degreeOf(Value &V) {
  // Each user of the guard says what stands for the temporary.
  if (!contains(V) || &V == Temporary)
    return Degree::Invariant;
  auto [Place, IsNew] = Degrees.try_emplace(&V, Degree::Other);
  if (!IsNew)
    return Place->second;
  Degree Found = computeDegree(cast<Instruction>(V));
  // After its loop, a counter has its last value.
  if (const Loop *L = Known->LI.getLoopFor(cast<Instruction>(V).getParent());
      Found == Degree::Affine && isOwn(L) && any_of(V.users(), [&](User *U) {
        return !L->contains(cast<Instruction>(U));
      }))
    Found = Degree::Other;
  Degrees[&V] = Found;
  return Found;
}

Statement::Degree Statement::computeDegree(Instruction &I) {
  if (!I.getType()->isIntOrPtrTy())
    return Degree::Other;
  if (auto *Phi = dyn_cast<PHINode>(&I)) {
    Loop *L = Known->LI.getLoopFor(Phi->getParent());
    return isOwn(L) && stepOf(*Phi, *L) && isCertain(I) &&
                   isInvariant(*loopsAround(I).front().startOf(*Phi))
               ? Degree::Affine
               : Degree::Other;
  }
  unsigned Varying = 0;
  for (Value *Operand : I.operands()) {
    if (!isAffine(*Operand))
      return Degree::Other;
    Varying += !isInvariant(*Operand);
  }
  if (Varying == 0) {
    auto *Load = dyn_cast<LoadInst>(&I);
    return (Load ? isCertain(I) && isUnchanged(*Load)
                 : isSafeToSpeculativelyExecute(&I))
               ? Degree::Invariant
               : Degree::Other;
  }
  if (const auto *Address = dyn_cast<GetElementPtrInst>(&I))
    return all_of(Address->indices(),
                  [&](Value *Index) {
                    return isa<ConstantInt>(Index) ||
                           Index->getType()->isIntegerTy(64);
                  })
               ? Degree::Affine
               : Degree::Other;
  uint64_t Bits;
  return isDivision(I, Bits) || I.getOpcode() == Instruction::Add ||
                 I.getOpcode() == Instruction::Sub ||
                 (I.getOpcode() == Instruction::Mul && Varying == 1)
             ? Degree::Affine
             : Degree::Other;
}

} // namespace nestfold::fortran
