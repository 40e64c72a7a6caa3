#include "schedule/emit/Emit.h"

#include "form/Trace.h"
#include "schedule/emit/Fork.h"
#include "schedule/emit/Pool.h"
#include "schedule/emit/Values.h"
#include "schedule/ir/Operations.h"
#include "schedule/ir/Rewrite.h"

#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/TimeProfiler.h"

using namespace llvm;

namespace nestfold::schedule {

namespace {

class Emitter {
public:
  Emitter(Kernel &K, BlockRef Root, Function &F, const Outliner &Out)
      : K(K), Root(Root), Out(Out), B(F), Values(K, Root, B) {}
  /// For the part of \p Outer that a thread runs, which is \p L.
  Emitter(Emitter &Outer, const For &L, Function &F)
      : K(Outer.K), Root(Outer.Root), Out(Outer.Out), B(F),
        Values(Outer.Values, L.Body, B) {}

  void run(const EmitOptions &Options);

private:
  std::optional<PoolSlot> placeBuffers(int64_t StackBytes);
  void emit(BlockRef Nodes);
  void emitFor(const For &L);
  void emitOnThreads(const For &L);
  void emitShare(const For &L, Value *Number, Value *Count);
  Value *declareFrame(Interval::Wide Bytes);
  void place(BlockRef Nodes, Value *Start);
  void emitIf(const If &Branch);
  void emitAssign(const Assign &A);
  void clear(const Array &Scalar);

  Kernel &K;
  BlockRef Root;
  const Outliner &Out;
  CodeBuilder B;
  ValueEmitter Values;
  /// The block of the pool, which has room for `Copies` of all buffers.
  Value *Claimed = nullptr, *Copies = nullptr;
};

} // namespace

void Emitter::emitFor(const For &L) {
  B.SetCurrentDebugLocation(L.Location);
  Value *First = Values.index(L.First);
  auto Body = [&](Value *Index) {
    Values.bind(*L.Variable, *Index);
    emit(L.Body);
    B.SetCurrentDebugLocation(L.Location);
  };
  if (L.isBinding())
    return Body(First);
  if (L.Order == LoopKind::Threads)
    return emitOnThreads(L);
  SmallVector<MDNode *> Properties;
  SaveAndRestore Outside(Values.AccessGroup);
  if (L.Order == LoopKind::Final) {
    Properties = B.finalProperties();
  } else if (L.Order != LoopKind::Serial) {
    Values.AccessGroup = MDNode::getDistinct(K.Context, {});
    Properties = {
        B.property("llvm.loop.parallel_accesses", Values.AccessGroup)};
    if (L.Order == LoopKind::Minor)
      Properties.push_back(B.property("llvm.loop.unroll.disable"));
  }
  // LLVM would unroll it once the loops inside have gone, and gain nothing.
  if (hasLoop(L.Body) && L.Order == LoopKind::Serial)
    Properties.push_back(B.property("llvm.loop.unroll.runtime.disable"));
  B.loop(First, Values.index(L.Last), 1, stemOf(*L.Variable), Properties, Body);
}

/// Thread \p Number of \p Count takes its runs in the order 0 1 1 0 0 1 1 0,
/// which evens out work that rises or falls along the loop.
void Emitter::emitShare(const For &L, Value *Number, Value *Count) {
  B.SetCurrentDebugLocation(L.Location);
  Value *First = Values.index(L.First), *Last = Values.index(L.Last);
  Value *Runs = B.CreateMul(Count, B.getInt64(L.Width));
  Value *Length =
      B.CreateAdd(B.CreateSDiv(B.CreateSub(Last, First), Runs), B.getInt64(1));
  Value *Mirrored = B.CreateAdd(Count, B.CreateNot(Number));
  B.loop(B.getInt64(0), B.getInt64(L.Width - 1), 1, "round",
         B.finalProperties(), [&](Value *Round) {
           Value *Turn = B.CreateSelect(B.CreateTrunc(Round, B.getInt1Ty()),
                                        Mirrored, Number);
           Value *Run = B.CreateAdd(B.CreateMul(Round, Count), Turn);
           Value *Start = B.CreateAdd(First, B.CreateMul(Run, Length));
           Value *End = B.CreateAdd(Start, B.CreateSub(Length, B.getInt64(1)));
           B.loop(Start, B.CreateBinaryIntrinsic(Intrinsic::smin, End, Last), 1,
                  stemOf(*L.Variable), {}, [&](Value *Index) {
                    Values.bind(*L.Variable, *Index);
                    emit(L.Body);
                    B.SetCurrentDebugLocation(L.Location);
                  });
         });
  B.CreateRetVoid();
}

void Emitter::emitOnThreads(const For &L) {
  // These stand for the number of a thread, and the count.
  SmallVector<Value *> Arguments = {B.CreateFreeze(B.getInt64(0)),
                                    B.CreateFreeze(B.getInt64(1))};
  Function &Open =
      Out.create(FunctionType::get(B.getVoidTy(), false), ".nestfold.part");
  Emitter Inner(*this, L, Open);
  bool HasBuffers = !layOutBuffers(K, L.Body).Offsets.empty();
  if (Polynomial Bytes = layOutBuffers(K, Root).Bytes; HasBuffers)
    Inner.place(L.Body,
                Claimed
                    ? Inner.B.CreatePtrAdd(
                          Claimed, Inner.B.CreateMul(Arguments[0],
                                                     Inner.Values.index(Bytes)))
                    : Inner.declareFrame(rangeOf(Bytes).High));
  Inner.emitShare(L, Arguments[0], Arguments[1]);
  Function &Part = Out.finish(Out.capture(Open, Arguments), L.Location);

  Value *Most = Claimed && HasBuffers ? Copies : B.getInt64(INT64_MAX);
  Value *Limit = B.CreateSelect(B.CreateIsNeg(Values.index(L.Surplus)),
                                B.getInt64(1), Most);
  B.when(B.CreateIsNotNeg(Values.index(L.Last - L.First)),
         [&] { emitFork(B, Out, Part, Arguments, *Limit); });
}

void Emitter::emitIf(const If &Branch) {
  Value *Holds = nullptr;
  if (Branch.Test)
    // The program may never have looked at it, if the body does nothing.
    Holds = B.CreateFreeze(Values.compute(Branch.Test).front());
  else
    Holds = B.CreateOr(map_to_vector(Branch.Where, [&](const Constraints &All) {
      return All.empty() ? B.getTrue()
                         : B.CreateAnd(map_to_vector(All, [&](auto &P) {
                             return B.CreateIsNotNeg(Values.index(P));
                           }));
    }));
  // The program may have left its loop here, where LLVM would now go on and
  // compute, only to drop the result.
  bool Raises = !Branch.Test && any_of(Branch.Body, [](const Node *N) {
    const auto *A = dyn_cast<Assign>(N);
    return A && A->target().isScalar() && !A->value().Ty->isVectorTy() &&
           mayRaise(A->value());
  });
  BranchInst *Made = B.when(Holds, [&] {
    if (Raises)
      B.CreateIntrinsic(B.getVoidTy(), Intrinsic::sideeffect, {});
    emit(Branch.Body);
  });
  if (Branch.IsRare)
    Made->setMetadata(LLVMContext::MD_prof,
                      MDBuilder(K.Context).createUnlikelyBranchWeights());
}

void Emitter::emitAssign(const Assign &A) {
  if (A.Origin)
    B.SetCurrentDebugLocation(A.Origin->getDebugLoc());
  SmallVector<const Expr *> Roots;
  for (const Store &S : A.Stores)
    Roots.append({S.Value, S.Mask});
  SmallVector<Value *> Computed = Values.compute(Roots);
  for (auto [Number, S] : enumerate(A.Stores))
    Values.store(S.To, Computed[2 * Number], Computed[2 * Number + 1]);
}

/// A scalar that is set under a condition would otherwise seem to be carried.
void Emitter::clear(const Array &Scalar) {
  B.set(Values.scalar(Scalar), Constant::getNullValue(Scalar.Element));
}

void Emitter::emit(BlockRef Nodes) {
  for (const Node *N : Nodes)
    if (const auto *L = dyn_cast<For>(N))
      emitFor(*L);
    else if (const auto *Branch = dyn_cast<If>(N))
      emitIf(*Branch);
    else if (const auto *A = dyn_cast<Assign>(N))
      emitAssign(*A);
    else if (cast<Alloc>(N)->Of->isScalar())
      clear(*cast<Alloc>(N)->Of);
}

Value *Emitter::declareFrame(Interval::Wide Bytes) {
  AllocaInst *Frame = B.declare(ArrayType::get(B.getInt8Ty(), uint64_t(Bytes)));
  Frame->setAlignment(Align(BufferLayout::Alignment));
  return Frame;
}

/// Puts the buffers that \p Nodes declare into a block for all buffers.
void Emitter::place(BlockRef Nodes, Value *Start) {
  BufferLayout Own = layOutBuffers(K, Nodes), All = layOutBuffers(K, Root);
  for (const auto &[Buffer, Offset] : All.Offsets)
    if (is_contained(make_first_range(Own.Offsets), Buffer))
      Values.place(*Buffer,
                   *B.CreatePtrAdd(Start, Values.index(Offset), Buffer->Name));
}

static bool hasBuffersForThreads(Kernel &K, BlockRef Root) {
  bool Found = false;
  walk(Root, [&](const Node &N, PathRef) {
    Found |= isa<For>(N) && cast<For>(N).Order == LoopKind::Threads &&
             !layOutBuffers(K, N.Body).Offsets.empty();
  });
  return Found;
}

/// Finds one block for all buffers. Returns its slot, if it is in the pool.
std::optional<PoolSlot> Emitter::placeBuffers(int64_t StackBytes) {
  BufferLayout Layout = layOutBuffers(K, Root);
  if (Layout.Offsets.empty())
    return std::nullopt;
  if (Interval::Wide Most = rangeOf(Layout.Bytes).High; Most <= StackBytes) {
    place(Root, declareFrame(Most));
    return std::nullopt;
  }
  BasicBlock &Busy = B.label("busy");
  ReturnInst::Create(K.Context, Constant::getNullValue(outcomeType(K)), &Busy);
  Value *Wrapped = nullptr, *Bytes = Values.checked(Layout.Bytes, Wrapped);
  Value *Capacity = B.getInt64(poolCapacity(B.function()));
  Value *Fits = B.CreateICmpULE(Bytes, Capacity);
  B.leaveUnless(Wrapped ? *B.CreateAnd(Fits, B.CreateNot(Wrapped)) : *Fits,
                Busy);
  if (hasBuffersForThreads(K, Root)) {
    Value *Room =
        B.CreateUDiv(Capacity, B.CreateBinaryIntrinsic(Intrinsic::umax, Bytes,
                                                       B.getInt64(1)));
    Copies = B.CreateBinaryIntrinsic(
        Intrinsic::umin, Room,
        B.CreateCall(&emitThreadsQuery(Out.forMachine(nullptr)),
                     B.getInt64(0)));
    Bytes = B.CreateMul(Bytes, Copies);
  }
  PoolSlot Slot = claimSlot(B, *Bytes, Busy);
  Claimed = Slot.Block;
  place(Root, Claimed);
  return Slot;
}

void Emitter::run(const EmitOptions &Options) {
  std::optional<PoolSlot> Slot = placeBuffers(Options.StackBytes);
  for (StringRef What : Options.Traces)
    emitTrace(B, What);
  if (Slot && !Options.Traces.empty())
    emitTrace(B, "pool");
  for (const Array *Result : K.Results)
    clear(*Result);
  emit(Root);
  if (Slot)
    releaseSlot(B, *Slot);
  Value *Outcome =
      B.CreateInsertValue(PoisonValue::get(outcomeType(K)), B.getTrue(), 0);
  for (auto [Number, Result] : enumerate(K.Results))
    Outcome =
        B.CreateInsertValue(Outcome, B.get(Values.scalar(*Result)), Number + 1);
  B.CreateRet(Outcome);
}

StructType *outcomeType(const Kernel &K) {
  SmallVector<Type *> Types = {Type::getInt1Ty(K.Context)};
  for (const Array *Result : K.Results)
    Types.push_back(Result->Element);
  return StructType::get(K.Context, Types);
}

/// Gives each variable its depth, by which the terms of an address are ordered
/// so that the outer ones can leave inner loops.
static Block withDepths(Kernel &K, BlockRef Root) {
  DenseMap<const Symbol *, unsigned> Depths;
  walk(Root, [&](const Node &N, PathRef Around) {
    if (const auto *L = dyn_cast<For>(&N))
      Depths[L->Variable] = Around.size() + 1;
  });
  return renameLoops(K, Root, [&](const Symbol &Old) -> const Symbol & {
    unsigned Depth = Depths.lookup(&Old);
    return K.variable(Old.Name + ".d" + Twine(Depth), Depth);
  });
}

/// Tells LLVM which values of \p Parameter satisfy \p Known.
static void addRange(Argument &A, const Symbol &Parameter,
                     const Constraints &Known) {
  Interval::Wide Low = std::max<Interval::Wide>(Parameter.Range.Low, INT64_MIN);
  Interval::Wide High = Parameter.Range.High;
  for (const Polynomial &P : Known) {
    Polynomial Term = P - P.constantTerm();
    if (Term == Polynomial(Parameter))
      Low = std::max<Interval::Wide>(Low, -P.constantTerm());
    else if (Term == -Polynomial(Parameter))
      High = std::min<Interval::Wide>(High, P.constantTerm());
  }
  if (Parameter.Range.High < INT64_MAX && Low <= High)
    A.addAttr(Attribute::get(A.getContext(), Attribute::Range,
                             ConstantRange(APInt(64, uint64_t(Low)),
                                           APInt(64, uint64_t(High + 1)))));
}

Function &emitVersion(Kernel &K, BlockRef Root, const Outliner &Out,
                      const EmitOptions &Options) {
  TimeTraceScope Timer("nestfold emit");
  SmallVector<Type *> Types(K.Parameters.size(), Type::getInt64Ty(K.Context));
  Types.append(K.Arguments.size(), PointerType::getUnqual(K.Context));
  append_range(Types, K.Inputs);
  Function &F =
      Out.create(FunctionType::get(outcomeType(K), Types, false), ".nestfold");

  for (auto [A, Parameter] : zip(F.args(), K.Parameters))
    addRange(A, *Parameter, Options.Known);

  DebugLoc Nest;
  walk(Root, [&](const Node &N, PathRef) {
    if (!Nest && isa<For>(N))
      Nest = cast<For>(N).Location;
  });
  F.addFnAttr(HostAttribute, Options.Host);
  Block Ranked = withDepths(K, Root);
  Emitter(K, Ranked, F, Out).run(Options);
  return Out.finish(F, Nest);
}

} // namespace nestfold::schedule
