#include "schedule/extract/Statements.h"

#include "report/Describe.h"
#include "schedule/extract/BlockWrites.h"
#include "schedule/extract/Locals.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

#include <map>

using namespace llvm;

namespace nestfold::extract {
namespace {

/// A statement, and when the program read each of its operands.
struct Pending {
  Statement S;
  const BasicBlock *Block;
  unsigned Time;
  /// For each reference, the value that it stands for and the time of that.
  SmallVector<std::pair<Instruction *, unsigned>> Reads = {};
  DenseMap<Value *, unsigned> NodeOf = DenseMap<Value *, unsigned>();
  /// The length of a memset or a memcpy.
  std::optional<Polynomial> Bytes = {};
};

class StatementFinder {
public:
  StatementFinder(Draft &M, const Accesses &Memory, const Control &Flow,
                  const ArrayMap &Arrays);
  std::optional<Refusal> run();

private:
  /// Each instruction has four slots of time, to order what it leads to.
  enum Slot { Itself, AfterIt, LeavingLoop, OnEdge, Slots };

  void draftAll();
  void draftResult(Instruction &I);
  void draftStore(const Access &Write);
  void draftBlockWrite(const Access &Write);
  void define(Value &V, const Array &Scalar);
  void definePhi(PHINode &Phi, const Array &Scalar);
  void assign(const Array &Scalar, Value &Source, const Instruction &Origin,
              const Reach &When, unsigned Time, const BasicBlock &Block);
  Pending &begin(Reference Target, const Instruction &Origin, const Reach &When,
                 unsigned Time, const BasicBlock &Block);
  unsigned nodeFor(Pending &D, Value &V);
  Node expand(Pending &D, Instruction &I);
  Node expandPhi(Pending &D, PHINode &Phi);
  Node read(Pending &D, Reference Ref, Instruction &As);
  Reference referenceTo(const Access &A, Type *Ty) const;
  Reference scalarFor(Value &V, bool IsCopy);
  std::optional<Reference> reloadOf(PHINode &Phi, unsigned Depth = 0);
  bool isOverwritten(const Pending &D, size_t Index, unsigned Ref) const;
  bool keepWhatMustBeKept();
  std::optional<Refusal> finish();

  /// Whether \p U comes after the scope, and not after a check that fails.
  bool isAfterScope(const User *U) const {
    const BasicBlock *Exit = cast<Instruction>(U)->getParent();
    return !M.Values.scope().contains(Exit) &&
           any_of(predecessors(Exit), [&](const BasicBlock *From) {
             return Flow.reachOf(*From, *Exit);
           });
  }
  unsigned timeOf(const Instruction &I, Slot S = Itself) const {
    return Times.lookup(&I) + S;
  }

  Draft &M;
  const Accesses &Memory;
  const Control &Flow;
  const ArrayMap &Arrays;
  const Facts &Known;
  DenseMap<const Instruction *, unsigned> Times;
  /// Values that are computed where they stand, into a scalar.
  SmallSetVector<Instruction *, 8> Kept;

  // One attempt.
  std::deque<Pending> Found;
  MapVector<PointerIntPair<Value *, 1, bool>, const Array *> Scalars;
  std::optional<Refusal> Failure;
};

} // namespace

StatementFinder::StatementFinder(Draft &M, const Accesses &Memory,
                                 const Control &Flow, const ArrayMap &Arrays)
    : M(M), Memory(Memory), Flow(Flow), Arrays(Arrays),
      Known(M.Values.facts()) {
  unsigned Now = 0;
  for (BasicBlock *Block : Flow.blocks())
    for (Instruction &I : *Block)
      Times[&I] = Now += Slots;
}

Reference StatementFinder::referenceTo(const Access &A, Type *Ty) const {
  Align Alignment =
      isa<LoadInst, StoreInst>(A.I) ? getLoadStoreAlignment(A.I) : Align(1);
  Reference Ref{Arrays.lookup(&A), Ty, &A, *A.Address, Alignment};
  auto Phases = A.phases();
  for (const Access *Phase : drop_begin(Phases))
    Ref.Later.push_back(
        {Arrays.lookup(Phase), Ty, Phase, *Phase->Address, Alignment});
  return Ref;
}

/// The variable of a phi or a block; with \p IsCopy, a copy of any value.
Reference StatementFinder::scalarFor(Value &V, bool IsCopy) {
  const Array *&Scalar = Scalars[{&V, IsCopy}];
  if (!Scalar) {
    auto *I = dyn_cast<Instruction>(&V);
    const BasicBlock *Block = I ? I->getParent() : dyn_cast<BasicBlock>(&V);
    bool Inside = Block && Flow.runs(*Block);
    unsigned Depth = Inside ? Flow.pathOf(*Block).size() : 0;
    if (Inside && I && !IsCopy && Known.LI.isLoopHeader(Block))
      --Depth;
    Type *Ty =
        isa<BasicBlock>(V) ? Type::getInt1Ty(V.getContext()) : V.getType();
    if (!Ty->isSingleValueType() || Ty->isScalableTy() || Ty->isTargetExtTy())
      Failure = refuse(Reason::IrregularControl, describe(*I));
    Scalar = &M.Arrays.emplace_back(
        Array{"t" + std::to_string(Scalars.size()), Ty, Depth, true});
  }
  return {Scalar, Scalar->ScalarType};
}

Pending &StatementFinder::begin(Reference Target, const Instruction &Origin,
                                const Reach &When, unsigned Time,
                                const BasicBlock &Block) {
  Pending &D = Found.emplace_back(Pending{{}, &Block, Time});
  if (Flow.runs(Block))
    D.S.Path = Flow.pathOf(Block);
  D.S.Where = When.Where;
  D.S.Origin = &Origin;
  D.S.Refs.push_back(std::move(Target));
  for (auto [Test, Wanted] : When.Tests) {
    D.S.Predicates.push_back({unsigned(D.S.Refs.size()), Wanted});
    D.S.Refs.push_back(scalarFor(*Test, !isa<BasicBlock>(Test)));
    if (M.Values.scope().defines(Test))
      Kept.insert(cast<Instruction>(Test));
  }
  D.Reads.resize(D.S.Refs.size());
  return D;
}

Node StatementFinder::read(Pending &D, Reference Ref, Instruction &As) {
  Type *Ty = Ref.Ty;
  D.S.Refs.push_back(std::move(Ref));
  D.Reads.push_back({&As, timeOf(As)});
  return {Node::Read, Ty, nullptr, unsigned(D.S.Refs.size() - 1)};
}

/// Whether \p A and \p B, in one iteration, lie a fixed distance apart.
static bool areApart(const Access &A, const Access &B) {
  Polynomial Gap = *A.Address - *B.Address;
  return Gap.asConstant() && ((Gap - B.Size).asConstant().value_or(-1) >= 0 ||
                              (-Gap - A.Size).asConstant().value_or(-1) >= 0);
}

/// GVN keeps what one iteration loads or stores in a phi for the next. This
/// finds the memory that holds the same.
std::optional<Reference> StatementFinder::reloadOf(PHINode &Phi,
                                                   unsigned Depth) {
  const Loop *L = Known.LI.getLoopFor(Phi.getParent());
  if (Depth > 8 || !L || L->getHeader() != Phi.getParent())
    return std::nullopt;
  auto *Start =
      dyn_cast<LoadInst>(Phi.getIncomingValueForBlock(L->getLoopPreheader()));
  const Array *Of = Start ? Arrays.lookup(Memory.of(*Start)) : nullptr;
  if (!Of)
    return std::nullopt;

  Value *Next = Phi.getIncomingValueForBlock(L->getLoopLatch());
  std::optional<Reference> Holder;
  auto *Load = dyn_cast<LoadInst>(Next);
  SmallVector<const Access *> Writes;
  for (auto [A, In] : Arrays)
    if (In == Of && A->Writes && timeOf(*A->I) > timeOf(*Start) &&
        timeOf(*A->I) < timeOf(*L->getLoopLatch()->getTerminator()))
      Writes.push_back(A);
  if (Of->Written &&
      Known.LI.getLoopFor(Start->getParent()) != L->getParentLoop())
    return std::nullopt;
  if (Writes.size() == 1 && isa<StoreInst>(Writes[0]->I) &&
      Writes[0]->I->getOperand(0) == Next &&
      Writes[0]->I->getParent() == L->getLoopLatch()) {
    Holder = referenceTo(*Writes[0], Phi.getType());
  } else if (Load && L->contains(Load)) {
    const Access &Read = *Memory.of(*Load);
    if (all_of(Writes, [&](const Access *A) {
          return L->contains(A->I) &&
                 (timeOf(*A->I) < timeOf(*Load) || areApart(*A, Read));
        }))
      Holder = referenceTo(Read, Phi.getType());
  } else if (auto *Other = dyn_cast<PHINode>(Next);
             Other && Other->getParent() == Phi.getParent() && Writes.empty()) {
    Holder = reloadOf(*Other, Depth + 1);
  }
  if (!Holder || Holder->Of != Of || !Holder->Later.empty() ||
      Memory.of(*Start)->Cycle)
    return std::nullopt;

  const Symbol &Counter = M.Values.counter(*L);
  Holder->Address =
      M.symbols().substitute(Holder->Address, Counter, Polynomial(Counter) - 1);
  Holder->Alignment = std::min(Holder->Alignment, Start->getAlign());
  if (M.symbols().substitute(Holder->Address, Counter, 0) !=
      *Memory.of(*Start)->Address)
    return std::nullopt;
  return Holder;
}

static bool isComputable(const Polynomial &P, Type *Ty) {
  return (!Ty->isPointerTy() || baseOf(P)) &&
         !P.mentions([](const Symbol &S) { return S.Kind == Symbol::Row; });
}

Node StatementFinder::expandPhi(Pending &D, PHINode &Phi) {
  BasicBlock &Block = *Phi.getParent();
  Assumptions Needs;
  if (auto Index = M.Values.valueOf(Phi, Block, Reading::Bits, Needs);
      Index && isComputable(*Index, Phi.getType())) {
    M.Needs.add(Needs);
    return {Node::Counter, Phi.getType(), nullptr, 0, *Index};
  }
  if (std::optional<Reference> Holder = reloadOf(Phi))
    return read(D, *Holder, Phi);

  // After a loop, the variable of a phi holds its next value.
  BasicBlock *Latch = Block.getSinglePredecessor();
  const Loop *Left = Latch ? Known.LI.getLoopFor(Latch) : nullptr;
  if (Left && !Left->contains(&Block) && Left->getLoopLatch() == Latch)
    for (PHINode &Carried : Left->getHeader()->phis())
      if (Carried.getIncomingValueForBlock(Latch) == Phi.getIncomingValue(0) &&
          !reloadOf(Carried))
        return read(D, scalarFor(Carried, false), Phi);
  return read(D, scalarFor(Phi, false), Phi);
}

Node StatementFinder::expand(Pending &D, Instruction &I) {
  if (auto *Phi = dyn_cast<PHINode>(&I))
    return expandPhi(D, *Phi);
  if (isa<LoadInst>(I))
    return read(D, referenceTo(*Memory.of(I), I.getType()), I);
  // LLVM widens counters, and lanes of their width would be too few.
  if (Assumptions Needs;
      isa<TruncInst>(I) && I.getType()->getScalarSizeInBits() > 1)
    if (auto Index = M.Values.valueOf(I, *I.getParent(), Reading::Bits, Needs);
        Index && Needs.empty() && isComputable(*Index, I.getType()) &&
        isAffine(*Index))
      return {Node::Counter, I.getType(), nullptr, 0, *Index};
  Node N{Node::Operation, I.getType(), &I};
  auto *Call = dyn_cast<CallBase>(&I);
  bool IsIndirect = !Memory.calleesOf(I).empty();
  if (Call &&
      (!(Call->getCalledFunction() || IsIndirect) || Call->hasOperandBundles()))
    Failure = refuseEffect(I);
  for (Value *Operand : Call && !IsIndirect ? Call->args() : I.operands())
    N.Operands.push_back(nodeFor(D, *Operand));
  return N;
}

/// The one input of \p Phi that can arrive, unless it comes out of a loop.
static Value *onlyInput(PHINode &Phi, const Control &Flow, const LoopInfo &LI) {
  Value *Only = nullptr;
  for (BasicBlock *From : Phi.blocks()) {
    if (!Flow.reachOf(*From, *Phi.getParent()))
      continue;
    if (Only || LI.getLoopFor(From) != LI.getLoopFor(Phi.getParent()))
      return nullptr;
    Only = Phi.getIncomingValueForBlock(From);
  }
  return Only;
}

unsigned StatementFinder::nodeFor(Pending &D, Value &V) {
  if (auto Found = D.NodeOf.find(&V); Found != D.NodeOf.end())
    return Found->second;
  Node N{Node::Invariant, V.getType(), &V};
  if (M.Values.scope().defines(&V)) {
    auto &I = cast<Instruction>(V);
    bool IsTarget = D.S.target().Of == Scalars.lookup({&I, true});
    auto *Phi = dyn_cast<PHINode>(&I);
    if (Kept.contains(&I) && !IsTarget)
      N = read(D, scalarFor(I, true), I);
    else if (Value *Only = Phi ? onlyInput(*Phi, Flow, Known.LI) : nullptr)
      return nodeFor(D, *Only);
    else
      N = expand(D, I);
  }
  D.S.Nodes.push_back(std::move(N));
  return D.NodeOf[&V] = D.S.Nodes.size() - 1;
}

void StatementFinder::assign(const Array &Scalar, Value &Source,
                             const Instruction &Origin, const Reach &When,
                             unsigned Time, const BasicBlock &Block) {
  nodeFor(begin({&Scalar, Scalar.ScalarType}, Origin, When, Time, Block),
          Source);
}

void StatementFinder::definePhi(PHINode &Phi, const Array &Scalar) {
  BasicBlock &To = *Phi.getParent();
  for (BasicBlock *From : Phi.blocks()) {
    const Reach *When = Flow.reachOf(*From, To);
    if (!When)
      continue;
    const Loop *L = Known.LI.getLoopFor(From);
    Slot At = L && !L->contains(&To) ? LeavingLoop : OnEdge;
    Value &Source = *Phi.getIncomingValueForBlock(From);
    assign(Scalar, Source,
           M.Values.scope().defines(&Source) ? cast<Instruction>(Source) : Phi,
           *When, timeOf(*From->getTerminator(), At), *From);
  }
}

/// Defines a copy of a value, or the flag that says whether a block runs.
void StatementFinder::define(Value &V, const Array &Scalar) {
  const BasicBlock &Before = M.Values.scope().before();
  if (auto *Block = dyn_cast<BasicBlock>(&V)) {
    BasicBlock &Fork = *Known.DT.getNode(Block)->getIDom()->getBlock();
    assign(Scalar, *ConstantInt::getFalse(V.getContext()), Block->front(),
           Flow.reachOf(Fork), timeOf(*Fork.getTerminator()), Fork);
    for (BasicBlock *From : predecessors(Block))
      if (const Reach *When = Flow.reachOf(*From, *Block))
        assign(Scalar, *ConstantInt::getTrue(V.getContext()), Block->front(),
               *When, timeOf(*From->getTerminator(), OnEdge), *From);
  } else if (M.Values.scope().defines(&V)) {
    auto &I = cast<Instruction>(V);
    assign(Scalar, I, I, Flow.reachOf(*I.getParent()), timeOf(I),
           *I.getParent());
  } else {
    assign(Scalar, V, *Before.getTerminator(), {}, 0, Before);
  }
}

void StatementFinder::draftStore(const Access &Write) {
  Value &Stored = *Write.I->getOperand(0);
  BasicBlock &Block = *Write.I->getParent();
  nodeFor(begin(referenceTo(Write, Stored.getType()), *Write.I,
                Flow.reachOf(Block), timeOf(*Write.I), Block),
          Stored);
}

/// Models a memset or a memcpy as a loop over the array's own elements.
void StatementFinder::draftBlockWrite(const Access &Write) {
  Type *Element = elementOf(Write, Arrays);
  BasicBlock &Block = *Write.I->getParent();
  Pending &D = begin(referenceTo(Write, Element), *Write.I, Flow.reachOf(Block),
                     timeOf(*Write.I), Block);
  D.Bytes = Write.Size;

  if (auto *Fill = dyn_cast<MemSetInst>(Write.I)) {
    auto *Byte = dyn_cast<ConstantInt>(Fill->getValue());
    if (!Byte) {
      Failure = refuseEffect(*Fill);
      return;
    }
    APInt Bits =
        APInt::getSplat(Element->getScalarSizeInBits(), Byte->getValue());
    nodeFor(D, *ConstantExpr::getBitCast(
                   ConstantInt::get(Fill->getContext(), Bits), Element));
    return;
  }
  const auto *From = find_if(Arrays, [&](const auto &Entry) {
    return Entry.first->I == Write.I && !Entry.first->Writes;
  });
  // Bytes of an unknown type may be pointers, which integers do not carry.
  if (Element->isIntegerTy(8) ||
      (isa<MemMoveInst>(Write.I) &&
       (From->second == D.S.target().Of || Write.Cycle || From->first->Cycle)))
    Failure = refuseEffect(*Write.I);
  D.S.Nodes.push_back(read(D, referenceTo(*From->first, Element), *Write.I));
}

/// Leaves the last value of \p I in a scalar that no loop has to itself.
void StatementFinder::draftResult(Instruction &I) {
  const Scope &Here = M.Values.scope();
  Type *Ty = I.getType();
  const Array &Scalar = M.Arrays.emplace_back(
      Array{"result" + std::to_string(M.Results.size() + 1), Ty, 0, true});
  M.Results.push_back({&I, &Scalar});

  // A counter's last value is known beforehand, and ties no loop down.
  auto *Use = cast<Instruction>(
      *find_if(I.users(), [&](User *U) { return isAfterScope(U); }));
  Assumptions Needs;
  auto Last = M.Values.valueOf(I, *Use->getParent(), Reading::Bits, Needs);
  if (Last && Last->isInvariant() && isComputable(*Last, Ty)) {
    M.Needs.add(Needs);
    begin({&Scalar, Ty}, I, {}, 0, Here.before())
        .S.Nodes.push_back({Node::Counter, Ty, nullptr, 0, *Last});
    return;
  }
  assign(Scalar, I, I, Flow.reachOf(*I.getParent()), timeOf(I, AfterIt),
         *I.getParent());
}

void StatementFinder::draftAll() {
  for (const Access *A : make_first_range(Arrays))
    if (A->Writes && Memory.of(*A->I) == A)
      isa<StoreInst>(A->I) ? draftStore(*A) : draftBlockWrite(*A);
  for (BasicBlock *Block : Flow.blocks())
    for (Instruction &I : *Block) {
      if (any_of(I.users(), [&](User *U) { return isAfterScope(U); }))
        draftResult(I);
      if (is_contained(Memory.effects(), &I) && !isa<LifetimeIntrinsic>(I) &&
          !marksStack(I)) {
        Kept.insert(&I);
        scalarFor(I, true);
      }
    }
  for (size_t Next = 0; Next < Scalars.size() && !Failure; ++Next) {
    auto [Key, Scalar] = *(Scalars.begin() + Next);
    if (auto *Phi = dyn_cast<PHINode>(Key.getPointer()); Phi && !Key.getInt())
      definePhi(*Phi, *Scalar);
    else
      define(*Key.getPointer(), *Scalar);
    if (Found.size() > 2 * Draft::MaxStatements)
      Failure = overBudget("the number of statements", Draft::MaxStatements);
  }

  std::multimap<unsigned, Pending> ByTime;
  for (Pending &D : Found)
    ByTime.emplace(D.Time, std::move(D));
  Found.clear();
  for (Pending &D : make_second_range(ByTime))
    Found.push_back(std::move(D));
}

/// Whether a write can come between the program's read and \p D.
bool StatementFinder::isOverwritten(const Pending &D, size_t Index,
                                    unsigned Ref) const {
  auto [As, Time] = D.Reads[Ref];
  const Reference &Read = D.S.Refs[Ref];
  size_t ReadDepth = Flow.pathOf(*As->getParent()).size();
  for (const auto &[Other, W] : enumerate(Found)) {
    const Reference &Write = W.S.target();
    bool InLoopBetween =
        ReadDepth < D.S.depth() && W.S.isInside(*D.S.Path[ReadDepth]);
    if (W.Time <= Time || (Other >= Index && !InLoopBetween))
      continue;
    // Pointers that take turns are taken to meet in any of their phases.
    bool AreFixed = Write.Later.empty() && Read.Later.empty();
    if (none_of(Write.phases(), [&](const Reference *To) {
          return any_of(Read.phases(),
                        [&](auto *From) { return From->Of == To->Of; });
        }))
      continue;
    std::optional<int64_t> Gap = (Write.Address - Read.Address).asConstant();
    auto SizeOf = [&](Type *Ty) {
      return int64_t(Known.DL.getTypeStoreSize(Ty));
    };
    if (!Gap || !AreFixed || W.Bytes ||
        (*Gap < SizeOf(Read.Ty) && -*Gap < SizeOf(Write.Ty)))
      return true;
  }
  return false;
}

static bool isCostly(const Instruction &I) {
  return I.isIntDivRem() || isa<FreezeInst>(I) ||
         I.getOpcode() == Instruction::FDiv ||
         I.getOpcode() == Instruction::FRem ||
         (isa<CallBase>(I) && !isa<MinMaxIntrinsic>(I));
}

/// Whether it found more values that cannot be computed where they are used.
bool StatementFinder::keepWhatMustBeKept() {
  size_t Before = Kept.size();
  DenseMap<Value *, const Pending *> FirstUser;
  for (const auto &[Index, D] : enumerate(Found)) {
    BitVector Needed(D.S.Nodes.size());
    Needed.set(Needed.size() - 1);
    for (int At = Needed.find_last(); At >= 0; At = Needed.find_prev(At)) {
      const Node &N = D.S.Nodes[At];
      if (N.Kind == Node::Read && !D.Bytes && isOverwritten(D, Index, N.Ref))
        Kept.insert(D.Reads[N.Ref].first);
      if (N.Kind != Node::Operation)
        continue;
      auto &I = *cast<Instruction>(N.V);
      bool Shared = FirstUser.try_emplace(&I, &D).first->second != &D;
      bool Sinks = Flow.pathOf(*I.getParent()).size() < D.S.depth();
      // No scalar holds a complex number, so each part has a call of its own.
      if (!isComplexArithmetic(I) &&
          (Sinks ? isCostly(I) : Shared && !isa<CastInst>(I)))
        Kept.insert(&I);
      else
        for (unsigned Operand : N.Operands)
          Needed.set(Operand);
    }
  }
  return Kept.size() > Before;
}

std::optional<Refusal> StatementFinder::finish() {
  MapVector<const Array *, SmallVector<PlacedReference, 0>> ByArray;
  for (Pending &D : Found)
    if (D.Bytes)
      addRowLoops(M, D.S, *D.Bytes, Flow, Arrays);
  for (Pending &D : Found)
    for (Reference &Ref : D.S.Refs)
      for (Reference *Phase : Ref.phases())
        if (Ref.Source)
          ByArray[Phase->Of].push_back(
              {Phase, D.Block,
               D.Bytes.value_or(int64_t(Known.DL.getTypeStoreSize(Ref.Ty)))});
  for (Array &Of : M.Arrays)
    if (ByArray.contains(&Of))
      if (std::optional<Refusal> Irregular =
              findSubscripts(M, Of, ByArray[&Of]))
        return Irregular;

  for (Pending &D : Found) {
    if (D.Bytes) {
      addElementLoop(M, D.S, *D.Bytes, Known.LI.getLoopFor(D.Block));
      if (!isAffine(D.S.Path.back()->Last))
        return refuse(Reason::IrregularAddress, describe(*D.S.Origin));
    }
    M.Body.push_back(std::move(D.S));
  }
  return std::nullopt;
}

std::optional<Refusal> StatementFinder::run() {
  constexpr unsigned MaxAttempts = 16;
  size_t RealArrays = M.Arrays.size();
  for (unsigned Attempt = 0; Attempt < MaxAttempts; ++Attempt) {
    Found.clear();
    Scalars.clear();
    M.Results.clear();
    M.Arrays.resize(RealArrays);
    size_t KeptBefore = Kept.size();
    draftAll();
    if (Failure)
      return Failure;
    if (!keepWhatMustBeKept() && Kept.size() == KeptBefore)
      return finish();
  }
  return overBudget("the number of statements", Draft::MaxStatements);
}

std::optional<Refusal> findStatements(Draft &M, const Accesses &Memory,
                                      const Control &Flow,
                                      const ArrayMap &Arrays) {
  return StatementFinder(M, Memory, Flow, Arrays).run();
}

} // namespace nestfold::extract
