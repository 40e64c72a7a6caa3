#include "schedule/emit/Values.h"

#include "compat/Containers.h"
#include "schedule/ir/Walk.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace nestfold::schedule {

ValueEmitter::ValueEmitter(const Kernel &K, BlockRef Root, CodeBuilder &B)
    : K(K), B(B), Expand(*B.GetInsertBlock()) {
  Argument *Next = B.function().arg_begin();
  for (const Symbol *Parameter : K.Parameters) {
    Next->setName(Parameter->Name);
    bind(*Parameter, *Next++);
  }
  for (const Array *Of : K.Arguments) {
    Next->setName(Of->Name);
    Bases[Of] = Next++;
  }
  FirstInput = Next;
  declareAliasScopes(Root);
}

ValueEmitter::ValueEmitter(ValueEmitter &Outer, BlockRef Nodes, CodeBuilder &B)
    : K(Outer.K), B(B), Expand(*B.GetInsertBlock()),
      FirstInput(Outer.FirstInput), Bases(Outer.Bases),
      AliasScopes(Outer.AliasScopes) {
  for (auto [Variable, Index] : Outer.Bindings)
    bind(*Variable, *Index);
  for (const Statement &S : statementsOf(Nodes))
    for (const Access *A : S.Reads)
      if (!Scalars.contains(A->Of) && Outer.Scalars.contains(A->Of) &&
          !writes(Nodes, *A->Of))
        B.set(scalar(*A->Of), Outer.B.get(Outer.scalar(*A->Of)));
}

static ValueEmitter::Region regionOf(const Access &A) {
  return {A.Of, A.Of->HasLevels ? A.Subscripts.front().constantTerm() : 0};
}

/// The guard has shown that a written array overlaps no other, in this call,
/// and a written level no other level.
void ValueEmitter::declareAliasScopes(BlockRef Root) {
  MDBuilder Metadata(B.getContext());
  MDNode *Domain = Metadata.createAnonymousAliasScopeDomain("nestfold");
  MapVector<Region, llvm::Metadata *> Written;
  walk(Root, [&](const Node &N, PathRef) {
    if (const auto *A = dyn_cast<Assign>(&N);
        A && !A->target().isScalar() &&
        !Written.contains(regionOf(A->target())))
      Written[regionOf(A->target())] =
          Metadata.createAnonymousAliasScope(Domain);
  });
  if (Written.empty())
    return;
  auto All = to_vector(make_second_range(Written));
  AliasScopes[{}].NoAlias = MDNode::get(B.getContext(), All);
  for (auto [Of, Own] : Written) {
    SmallVector<llvm::Metadata *> Others = All;
    erase(Others, Own);
    AAMDNodes &Tags = AliasScopes[Of];
    Tags.Scope = MDNode::get(B.getContext(), Own);
    Tags.NoAlias =
        Others.empty() ? nullptr : MDNode::get(B.getContext(), Others);
    B.CreateNoAliasScopeDeclaration(Tags.Scope);
  }
}

/// It gives no type tag, which holds only for the program's own access.
Instruction *ValueEmitter::annotate(Instruction *I, Region Of,
                                    const Instruction *Origin) {
  if (Origin)
    I->setDebugLoc(Origin->getDebugLoc());
  I->setAAMetadata(lookupOr(AliasScopes, Of, AliasScopes.lookup({})));
  I->setMetadata(LLVMContext::MD_access_group, AccessGroup);
  return I;
}

AllocaInst *ValueEmitter::scalar(const Array &Of) {
  AllocaInst *&Place = Scalars[&Of];
  if (!Place) {
    Place = B.declare(Of.Element);
    Place->setName(Of.Name);
  }
  return Place;
}

Value *ValueEmitter::addressOf(const Access &A) {
  for (const Polynomial &Subscript : A.Subscripts)
    Subscript.mentions([&](const Symbol &S) {
      if (S.isLoaded()) {
        Value *Entry = B.CreateIntToPtr(index(S.Operands[0]), B.getPtrTy());
        Expand.bind(S, *annotate(B.CreateAlignedLoad(
                                     S.V->getType(), Entry,
                                     cast<LoadInst>(S.V)->getAlign(), "index"),
                                 {}, A.Origin));
      }
      return false;
    });
  Value *Address = Bases.lookup(A.Of);
  auto Add = [&](size_t First, size_t End) {
    Polynomial Offset;
    for (size_t Axis : seq(First, End))
      Offset += A.Subscripts[Axis] * A.Of->Strides[Axis];
    // The constant goes last, so that neighbours share the rest.
    Type *Ty = K.Layout.getIndexType(Address->getType());
    for (const Polynomial &Part :
         {Offset - Offset.constantTerm(), Polynomial(Offset.constantTerm())})
      if (!Part.isZero())
        Address = B.CreatePtrAdd(Address, Expand.integer(B, Part, Ty));
  };
  if (A.Of->TableRank) {
    Add(0, A.Of->TableRank);
    Address =
        annotate(B.CreateAlignedLoad(B.getPtrTy(), Address, Align(1), "row"),
                 {}, A.Origin);
  }
  Add(A.Of->TableRank, A.Subscripts.size());
  return Address;
}

Value *ValueEmitter::load(const Expr &E, ArrayRef<Value *> Operands) {
  const Access &From = E.From;
  if (From.isScalar())
    return B.get(scalar(*From.Of));
  Value *Address = addressOf(From);
  if (Operands.empty())
    return annotate(B.CreateAlignedLoad(E.Ty, Address, From.Alignment),
                    regionOf(From), From.Origin);
  return annotate(B.CreateMaskedLoad(E.Ty, Address, From.Alignment, Operands[0],
                                     Operands[1]),
                  regionOf(From), From.Origin);
}

void ValueEmitter::store(const Access &To, Value *V, Value *Mask) {
  if (To.isScalar())
    return B.set(scalar(*To.Of), V);
  Value *Address = addressOf(To);
  if (Mask)
    annotate(B.CreateMaskedStore(V, Address, To.Alignment, Mask), regionOf(To),
             To.Origin);
  else
    annotate(B.CreateAlignedStore(V, Address, To.Alignment), regionOf(To),
             To.Origin);
}

Value *ValueEmitter::apply(const Expr &E, ArrayRef<Value *> Operands) {
  const Operation &Op = E.Op;
  Instruction *Made = nullptr;
  if (Op.Opcode == Instruction::Call && !Op.callsFunction()) {
    Made = B.CreateIntrinsic(E.Ty, Op.Intrinsic, Operands);
    if (Op.Origin)
      Made->copyIRFlags(Op.Origin);
  } else if (Op.Origin) {
    Made = Op.Origin->clone();
    for (auto [Index, Operand] : enumerate(Operands))
      Made->setOperand(Index, Operand);
    Made->mutateType(E.Ty);
    // It may now run for lanes, or with values, that the program left out.
    Made->dropUnknownNonDebugMetadata(LLVMContext::MD_fpmath);
    B.Insert(Made);
  } else if (Instruction::isCast(Op.Opcode)) {
    return B.CreateCast(Instruction::CastOps(Op.Opcode), Operands[0], E.Ty);
  } else if (Op.Opcode == Instruction::ICmp || Op.Opcode == Instruction::FCmp) {
    return B.CreateCmp(Op.Predicate, Operands[0], Operands[1]);
  } else if (Op.Opcode == Instruction::Select) {
    return B.CreateSelect(Operands[0], Operands[1], Operands[2]);
  } else if (Op.Opcode == Instruction::Freeze) {
    return B.CreateFreeze(Operands[0]);
  } else if (Op.Opcode == Instruction::GetElementPtr) {
    return B.CreatePtrAdd(Operands[0], Operands[1]);
  } else {
    return Op.Callee ? B.CreateCall(Op.Callee, Operands)
                     : B.CreateNAryOp(Op.Opcode, Operands);
  }
  if (Op.MayWrap)
    Made->dropPoisonGeneratingAnnotations();
  if (Op.Origin)
    Made->setDebugLoc(Op.Origin->getDebugLoc());
  return Made;
}

/// Takes the last lane that \p Mask includes.
Value *ValueEmitter::fillIdle(Value *V, Value *Mask) {
  unsigned Lanes = laneCount(V->getType());
  unsigned Width = std::max(Lanes, 32U);
  Value *Bits = B.CreateZExt(B.CreateBitCast(Mask, B.getIntNTy(Lanes)),
                             B.getIntNTy(Width));
  // The first lane is the lowest bit, unless the target is big-endian.
  bool IsBig = K.Layout.isBigEndian();
  Value *Zeros = B.CreateBinaryIntrinsic(
      IsBig ? Intrinsic::cttz : Intrinsic::ctlz, Bits, B.getTrue());
  Value *Live = B.CreateExtractElement(
      V, B.CreateSub(B.getIntN(Width, (IsBig ? Lanes : Width) - 1), Zeros));
  Value *Filled = B.CreateSelect(Mask, V, B.CreateVectorSplat(Lanes, Live));
  // LLVM would see that only the lanes under the mask are used, and drop it.
  return V->getType()->isFPOrFPVectorTy()
             ? B.CreateArithmeticFence(Filled, V->getType())
             : B.CreateFreeze(Filled);
}

static Value *emitShuffle(IRBuilderBase &B, const Expr &E,
                          ArrayRef<Value *> Operands) {
  Value *Picked =
      Operands.size() == 1
          ? B.CreateShuffleVector(Operands[0], E.Lanes)
          : B.CreateShuffleVector(Operands[0], Operands[1], E.Lanes);
  // LLVM would compute first, on the gaps between the cells too, and pick
  // later.
  bool DropsGaps =
      E.Operands[0]->Kind == Expr::Load && E.Lanes[1] - E.Lanes[0] == 2;
  return DropsGaps && E.Ty->isFPOrFPVectorTy()
             ? B.CreateArithmeticFence(Picked, E.Ty)
             : Picked;
}

Value *ValueEmitter::computeOne(const Expr &E, ArrayRef<Value *> Operands) {
  switch (E.Kind) {
  case Expr::Constant:
    return E.Literal;
  case Expr::Input:
    return FirstInput + E.Number;
  case Expr::Index:
    return Expand.integer(B, E.Value, E.Ty);
  case Expr::Load:
    return load(E, Operands);
  case Expr::Apply:
    return apply(E, Operands);
  case Expr::Broadcast:
    return B.CreateVectorSplat(laneCount(E.Ty), Operands[0]);
  case Expr::Concat: {
    if (Operands[0]->getType()->isVectorTy())
      return concatenateVectors(B, Operands);
    Value *Whole = PoisonValue::get(E.Ty);
    for (auto [Lane, Element] : enumerate(Operands))
      Whole = B.CreateInsertElement(Whole, Element, Lane);
    return Whole;
  }
  case Expr::Shuffle:
    // A lane that repeats another may prove to be unused. LLVM would then
    // compute on anything there, and raise exceptions.
    if (E.Lanes.size() == 1)
      return B.CreateExtractElement(
          E.Ty->isFloatingPointTy() && E.Operands[0]->Kind == Expr::Apply
              ? B.CreateArithmeticFence(Operands[0], Operands[0]->getType())
              : Operands[0],
          E.Lanes[0]);
    return emitShuffle(B, E, Operands);
  case Expr::Any:
    return B.CreateOrReduce(Operands[0]);
  case Expr::FillIdle:
    return Operands.size() == 2
               ? fillIdle(Operands[0], Operands[1])
               : B.CreateArithmeticFence(
                     B.CreateSelect(Operands[1], Operands[0], Operands[2]),
                     E.Ty);
  }
  llvm_unreachable("every expression can be written");
}

SmallVector<Value *> ValueEmitter::compute(ArrayRef<const Expr *> Roots) {
  DenseMap<const Expr *, Value *> Known;
  auto ValuesOf = [&](ArrayRef<const Expr *> Some) {
    return map_to_vector(Some, [&](const Expr *E) { return Known.lookup(E); });
  };
  for (const Expr *E : postOrder(Roots)) {
    Value *V = computeOne(*E, ValuesOf(E->Operands));
    Known[E] = V;
  }
  return ValuesOf(Roots);
}

} // namespace nestfold::schedule
