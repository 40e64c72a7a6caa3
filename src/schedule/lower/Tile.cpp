#include "schedule/lower/Tile.h"

#include "schedule/ir/Operations.h"
#include "schedule/ir/Rewrite.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Intrinsics.h"

using namespace llvm;

namespace nestfold::schedule {

namespace {

/// Cuts statements into parts that each have a vector form, or lack one whole.
class Splitter {
public:
  Splitter(Kernel &K, Namer &Names) : K(K), Names(Names) {}
  Block split(const Node &N);

private:
  const Expr &bind(const Expr &Value, const Assign *Near);
  void assign(const Assign &Like, const Access &To, const Expr &Value);
  void branch(const Expr &Test, const Assign &Like, const Access &To,
              const Expr &Value, bool IsRare = false);

  Kernel &K;
  Namer &Names;
  Block Out;
};

} // namespace

/// Compares the bits, since a comparison of floats would signal on a NaN.
static const Expr &isNegative(Kernel &K, const Expr &Value) {
  const fltSemantics &Format = Value.Ty->getFltSemantics();
  auto Bits = [&](const APInt &Pattern) {
    return &K.constant(*ConstantInt::get(K.Context, Pattern));
  };
  const Expr *Infinity = Bits(APFloat::getInf(Format).bitcastToAPInt());
  const Expr &Above = K.apply(
      Instruction::Sub, Infinity->Ty,
      {&K.apply(Instruction::BitCast, Infinity->Ty, &Value),
       Bits(APFloat::getZero(Format, /*Negative=*/true).bitcastToAPInt() + 1)});
  return K.apply({.Opcode = Instruction::ICmp, .Predicate = CmpInst::ICMP_ULT},
                 Type::getInt1Ty(K.Context), {&Above, Infinity});
}

const Expr &Splitter::bind(const Expr &Value, const Assign *Near) {
  Access Held = accessTo(Names.scalar("value", Value.Ty));
  Out.push_back(K.add(Alloc(*Held.Of)));
  assign(Near ? *Near : Assign(Held, Value), Held, Value);
  return K.load(Held);
}

void Splitter::branch(const Expr &Test, const Assign &Like, const Access &To,
                      const Expr &Value, bool IsRare) {
  Splitter Inside(K, Names);
  if (IsRare) {
    Assign Mend = Like;
    Mend.Stores = {{To, &Value}};
    Inside.Out = {K.add(std::move(Mend))};
  } else {
    Inside.assign(Like, To, Value);
  }
  split(If(Test, Inside.Out, IsRare));
}

void Splitter::assign(const Assign &Like, const Access &To, const Expr &Value) {
  Type *Flag = Type::getInt1Ty(K.Context);
  // Scalar code would branch round the division, so no lane may make it in
  // vain.
  if (const Expr *Select = findGuardedDivision(Value)) {
    const Expr &Test = bind(*Select->Operands[0], &Like);
    const Expr &True = K.constant(*ConstantInt::getTrue(K.Context));
    Access Chosen = accessTo(Names.scalar("chosen", Select->Ty));
    Out.push_back(K.add(Alloc(*Chosen.Of)));
    branch(Test, Like, Chosen, *Select->Operands[1]);
    branch(K.apply(Instruction::Xor, Flag, {&Test, &True}), Like, Chosen,
           *Select->Operands[2]);
    return assign(Like, To, replacePart(K, Value, *Select, K.load(Chosen)));
  }
  // The library is needed only to set errno, and only below zero.
  if (Value.Op.Intrinsic == Intrinsic::sqrt && Value.Op.SetsErrno) {
    const Expr &Operand = bind(*Value.Operands[0], &Like);
    Operation Pure = Value.Op;
    Pure.Callee = nullptr;
    Pure.SetsErrno = false;
    const Expr &Root = bind(K.apply(Pure, Value.Ty, &Operand), &Like);
    branch(isNegative(K, Operand), Like, Root.From,
           K.apply(Value.Op, Value.Ty, &Operand), /*IsRare=*/true);
    return assign(Like, To, Root);
  }
  Assign New = Like;
  New.Stores = {{To, &Value}};
  Out.push_back(K.add(std::move(New)));
}

Block Splitter::split(const Node &N) {
  const auto *Branch = dyn_cast<If>(&N);
  if (const auto *A = dyn_cast<Assign>(&N)) {
    assign(*A, A->target(), A->value());
  } else if (Branch && Branch->Test) {
    // A lane for which the program never tests it may hold poison.
    const Expr &Test = *Branch->Test;
    const Expr &Flag =
        bind(K.apply(Instruction::Freeze, Test.Ty, &Test), nullptr);
    Out.push_back(K.add(If(Flag, Branch->Body, Branch->IsRare)));
  } else {
    Out.push_back(&N);
  }
  return Out;
}

Tile::Tile(Kernel &K, const Machine &Target, Namer &Names, const For &Outermost)
    : K(K), Target(Target), Names(Names),
      Rows(Outermost.Order == LoopKind::Jammed ? &Outermost : nullptr),
      Columns(Rows ? *Rows->onlyLoop() : Outermost),
      Body(rebuild(K, Columns.Body, [&](const Node &N) {
        return Splitter(K, Names).split(N);
      })) {
  findSpreads();
}

Spread Tile::spreadOf(const Polynomial &P) const {
  return {Rows && P.mentions(*Rows->Variable), P.mentions(*Columns.Variable)};
}

Spread Tile::spreadOf(const Access &A) const {
  Spread Over = Scalars.lookup(A.Of);
  for (const Polynomial &Subscript : A.Subscripts)
    Over = Over | spreadOf(Subscript);
  return Over;
}

Spread Tile::spreadOf(const Expr &E) const {
  if (auto Found = Cached.find(&E); Found != Cached.end())
    return Found->second;
  Spread Over = E.Kind == Expr::Load ? spreadOf(E.From) : spreadOf(E.Value);
  for (const Expr *Operand : E.Operands)
    Over = Over | spreadOf(*Operand);
  return Cached[&E] = Over;
}

Spread Tile::spreadOf(const If &Branch) const {
  Spread Over = Branch.Test ? spreadOf(*Branch.Test) : Spread();
  for (const Constraints &Alternative : Branch.Where)
    for (const Polynomial &P : Alternative)
      Over = Over | spreadOf(P);
  return Over;
}

void Tile::findSpreads() {
  walk(Body, [&](const Node &N, PathRef) {
    if (const auto *Declared = dyn_cast<Alloc>(&N))
      Scalars[Declared->Of] = {};
  });
  for (bool Grew = true; std::exchange(Grew, false);)
    walk(Body, [&](const Node &N, PathRef Around) {
      const auto *A = dyn_cast<Assign>(&N);
      if (!A || !isPrivate(*A->target().Of))
        return;
      Spread Old = spreadOf(A->target()), New = Old | spreadOf(A->value());
      for (const Node *Outer : Around)
        if (const auto *Branch = dyn_cast<If>(Outer))
          New = New | spreadOf(*Branch);
      if (New == Old)
        return;
      Scalars[A->target().Of] = New;
      Cached.clear();
      Grew = true;
    });
}

bool Tile::canRunInStep() const {
  bool Can = true;
  walk(Body, [&](const Node &N, PathRef) {
    if (const auto *L = dyn_cast<For>(&N))
      Can &= !L->isInStep() &&
             (spreadOf(L->First) | spreadOf(L->Last)) == Spread();
    if (const auto *Declared = dyn_cast<Alloc>(&N))
      Can &= Declared->Of->isScalar() &&
             (lanes() == 1 || isLaneType(Declared->Of->Element) ||
              Scalars.lookup(Declared->Of) == Spread());
    if (const auto *A = dyn_cast<Assign>(&N))
      Can &= !A->target().isScalar() || isPrivate(*A->target().Of);
  });
  return Can;
}

} // namespace nestfold::schedule
