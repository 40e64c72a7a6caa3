#include "TreeInterpreter.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"

#include <cmath>
#include <random>

using namespace llvm;

namespace nestfold::schedule {

static int64_t evaluate(const Symbol &S, const Bindings &Values) {
  auto Operand = [&](int Index) { return evaluate(S.Operands[Index], Values); };
  switch (S.Kind) {
  case Symbol::Min:
    return std::min(Operand(0), Operand(1));
  case Symbol::Max:
    return std::max(Operand(0), Operand(1));
  case Symbol::Choice:
    return Operand(Operand(0) >= 0 ? 1 : 2);
  case Symbol::Quotient:
  case Symbol::Ratio:
    return divideFloorSigned(Operand(0), std::max<int64_t>(Operand(1), 1));
  default:
    return Values.at(&S);
  }
}

int64_t evaluate(const Polynomial &P, const Bindings &Values) {
  int64_t Sum = 0;
  for (const Polynomial::Term &T : P.terms()) {
    int64_t Product = T.Coefficient;
    for (const Symbol *S : T.Factors)
      Product *= evaluate(*S, Values);
    Sum += Product;
  }
  return Sum;
}

/// The nearest value of the scalar type \p Ty. A flag is 0 or 1.
static double rounded(double Value, const Type *Ty) {
  if (Ty->isFloatingPointTy())
    return Ty->isFloatTy() ? float(Value) : Value;
  unsigned Bits = Ty->getIntegerBitWidth();
  return double(Bits == 1 ? int64_t(Value) & 1
                          : SignExtend64(int64_t(Value), Bits));
}

/// Calls \p Use with a variable of the C++ type for \p Ty.
static void withVariable(const Type *Ty, auto Use) {
  unsigned Bits = Ty->getScalarSizeInBits();
  if (Ty->isFloatingPointTy())
    Bits == 32 ? Use(float()) : Use(double());
  else if (Bits <= 16)
    Bits <= 8 ? Use(int8_t()) : Use(int16_t());
  else
    Bits == 32 ? Use(int32_t()) : Use(int64_t());
}

static void put(uint8_t *To, const Type *Ty, double Value) {
  withVariable(Ty, [&](auto V) { memcpy(To, &(V = Value), sizeof V); });
}

Execution::Execution(const Kernel &K) {
  constexpr size_t Size = 16384;
  std::minstd_rand Random;
  for (const Array *Of : K.Arguments) {
    Storage &New = Arguments.emplace_back(
        Storage{std::vector<uint8_t>(Size), std::vector<Storage::Use>(Size)});
    int64_t Step = K.sizeOf(Of->Element);
    // Sevenths make a sum of floats depend on its order.
    double Unit = Of->Element->isIntegerTy() ? 1 : 1.0 / 7;
    for (size_t Place = 0; Place < Size; Place += Step)
      put(&New.Bytes[Place], Of->Element, (int(Random() % 19) - 6) * Unit);
  }
}

namespace {

class Interpreter {
public:
  Interpreter(const Kernel &K, ArrayRef<int64_t> Parameters);
  void run(BlockRef Nodes);
  Execution finish();

private:
  using Lanes = SmallVector<double, 16>;

  uint8_t *locate(const Access &A, unsigned Lane, Storage::Use How);
  double apply(const Expr &E, ArrayRef<double> Of);
  Lanes load(const Expr &E, ArrayRef<Lanes> Operands);
  Lanes compute(const Expr &E);
  Lanes valueOf(const Expr &E);
  void assign(const Assign &A);
  bool holds(const If &Branch);
  void declare(const Array &Of);

  const Kernel &K;
  Execution Out;
  Bindings Values;
  DenseMap<const Array *, Storage> Buffers;
  DenseMap<const Array *, Lanes> Scalars;
  /// The values of the present node.
  DenseMap<const Expr *, Lanes> Known;
};

} // namespace

Interpreter::Interpreter(const Kernel &K, ArrayRef<int64_t> Parameters)
    : K(K), Out(K) {
  for (auto [Parameter, Value] : zip_equal(K.Parameters, Parameters))
    Values[Parameter] = Value;
  for (const Array *Result : K.Results)
    declare(*Result);
}

/// Null if it is out of bounds.
uint8_t *Interpreter::locate(const Access &A, unsigned Lane, Storage::Use How) {
  bool IsArgument = A.Of->Kind == Array::Argument;
  Storage &In =
      IsArgument ? Out.Arguments[find(K.Arguments, A.Of) - K.Arguments.begin()]
                 : Buffers[A.Of];
  int64_t Size = A.Ty->getScalarSizeInBits() / 8;
  int64_t Place = (IsArgument ? Storage::Origin : 0) + Lane * Size;
  for (auto [Subscript, Stride] : zip_equal(A.Subscripts, A.Of->Strides))
    Place += evaluate(Subscript, Values) * evaluate(Stride, Values);
  if (Place < 0 || Place + Size > int64_t(In.Bytes.size())) {
    Out.Fault = "it leaves " + A.Of->Name;
    return nullptr;
  }
  for (Storage::Use &Use : MutableArrayRef(In.Uses).slice(Place, Size))
    Use = std::max(Use, How);
  return &In.Bytes[Place];
}

double Interpreter::apply(const Expr &E, ArrayRef<double> Of) {
  double A = Of.front(), B = Of.back();
  bool IsRoot = E.Op.Intrinsic == Intrinsic::sqrt;
  if (IsRoot || E.is(Instruction::FDiv))
    Out.Divisions.insert({bit_cast<uint64_t>(A), bit_cast<uint64_t>(B)});
  switch (E.Op.Opcode) {
  case Instruction::Add:
  case Instruction::FAdd:
    return A + B;
  case Instruction::Sub:
  case Instruction::FSub:
    return A - B;
  case Instruction::Mul:
  case Instruction::FMul:
    return A * B;
  case Instruction::FDiv:
    return A / B;
  case Instruction::FRem:
    return std::fmod(A, B);
  case Instruction::And:
    return double(int64_t(A) & int64_t(B));
  case Instruction::Or:
    return double(int64_t(A) | int64_t(B));
  case Instruction::Xor:
    return double(int64_t(A) ^ int64_t(B));
  case Instruction::Select:
    return A != 0 ? Of[1] : B;
  case Instruction::ICmp:
    return ICmpInst::compare(APInt(64, int64_t(A)), APInt(64, int64_t(B)),
                             E.Op.Predicate);
  case Instruction::FCmp:
    return FCmpInst::compare(APFloat(A), APFloat(B), E.Op.Predicate);
  case Instruction::ZExt:
    return double(int64_t(A) & maskTrailingOnes<uint64_t>(
                                   E.Operands[0]->Ty->getScalarSizeInBits()));
  case Instruction::BitCast:
    return bit_cast<int32_t>(float(A));
  case Instruction::Freeze:
  case Instruction::Trunc:
  case Instruction::SExt:
  case Instruction::SIToFP:
    return A;
  default:
    if (!IsRoot)
      Out.Fault = "an operation is unknown";
    return std::sqrt(A);
  }
}

Interpreter::Lanes Interpreter::load(const Expr &E, ArrayRef<Lanes> Operands) {
  if (E.From.isScalar())
    return Scalars.at(E.From.Of);
  Lanes All(laneCount(E.Ty));
  for (auto [Lane, Value] : enumerate(All))
    if (!Operands.empty() && Operands[0][Lane] == 0)
      Value = Operands[1][Lane];
    else if (uint8_t *From = locate(E.From, Lane, Storage::Read))
      withVariable(E.Ty->getScalarType(), [&](auto V) {
        memcpy(&V, From, sizeof V);
        Value = V;
      });
  return All;
}

static double numberOf(const Constant &C) {
  if (const auto *Integer = dyn_cast<ConstantInt>(&C))
    return double(Integer->getSExtValue());
  return cast<ConstantFP>(C).getValue().convertToDouble();
}

Interpreter::Lanes Interpreter::compute(const Expr &E) {
  auto Operands =
      map_to_vector<3>(E.Operands, [&](const Expr *A) { return valueOf(*A); });
  Lanes All, Joined;
  if (E.Kind == Expr::Load)
    return load(E, Operands);
  if (E.Kind != Expr::Apply)
    for (const Lanes &Operand : Operands)
      append_range(Joined, Operand);
  auto InLane = [&](unsigned Lane) -> double {
    switch (E.Kind) {
    case Expr::Constant:
      return numberOf(E.Ty->isVectorTy() ? *E.Literal->getAggregateElement(Lane)
                                         : *E.Literal);
    case Expr::Index:
      return double(evaluate(E.Value, Values));
    case Expr::Apply:
      return apply(
          E, map_to_vector<3>(Operands, [&](auto &Of) { return Of[Lane]; }));
    case Expr::Broadcast:
      return Joined[0];
    case Expr::Concat:
      return Joined[Lane];
    case Expr::Shuffle:
      return Joined[E.Lanes[Lane]];
    case Expr::Any:
      return is_contained(Joined, 1.0);
    case Expr::FillIdle:
      if (Operands[1][Lane] != 0)
        return Joined[Lane];
      for (auto [Value, IsLive] : reverse(zip(Operands[0], Operands[1])))
        if (IsLive != 0)
          return Value;
      Out.Fault = "no lane is live";
      return 0;
    default:
      return E.Number + 2;
    }
  };
  for (unsigned Lane : seq(laneCount(E.Ty)))
    All.push_back(rounded(InLane(Lane), E.Ty->getScalarType()));
  return All;
}

Interpreter::Lanes Interpreter::valueOf(const Expr &E) {
  if (auto Found = Known.find(&E); Found != Known.end())
    return Found->second;
  Lanes Value = compute(E);
  return Known[&E] = Value;
}

void Interpreter::assign(const Assign &A) {
  Known.clear();
  for (const Store &S : A.Stores) {
    valueOf(*S.Value);
    if (S.Mask)
      valueOf(*S.Mask);
  }
  for (const Store &S : A.Stores) {
    const Lanes &New = Known.at(S.Value);
    if (S.To.isScalar()) {
      Scalars[S.To.Of] = New;
      continue;
    }
    for (auto [Lane, Value] : enumerate(New))
      if (!S.Mask || Known.at(S.Mask)[Lane] != 0)
        if (uint8_t *To = locate(S.To, Lane, Storage::Written))
          put(To, S.To.Ty->getScalarType(), Value);
  }
}

bool Interpreter::holds(const If &Branch) {
  Known.clear();
  if (Branch.Test)
    return valueOf(*Branch.Test)[0] != 0;
  return any_of(Branch.Where, [&](const Constraints &All) {
    return all_of(All, [&](auto &P) { return evaluate(P, Values) >= 0; });
  });
}

/// Its contents are unknown, so they are anything but zero.
void Interpreter::declare(const Array &Of) {
  size_t Size = evaluate(Of.Bytes, Values);
  if (Of.isScalar())
    Scalars[&Of] = Lanes(laneCount(Of.Element), 1);
  else
    Buffers[&Of] = {std::vector<uint8_t>(Size, 0x41),
                    std::vector<Storage::Use>(Size)};
}

void Interpreter::run(BlockRef Nodes) {
  for (const Node *N : Nodes) {
    if (const auto *L = dyn_cast<For>(N)) {
      int64_t Last = evaluate(L->Last, Values);
      for (int64_t Index = evaluate(L->First, Values); Index <= Last; ++Index) {
        Values[L->Variable] = Index;
        run(L->Body);
      }
    } else if (const auto *A = dyn_cast<Assign>(N)) {
      assign(*A);
    } else if (const auto *Declared = dyn_cast<Alloc>(N)) {
      declare(*Declared->Of);
    } else if (holds(cast<If>(*N))) {
      run(N->Body);
    }
  }
}

Execution Interpreter::finish() {
  for (const Array *Result : K.Results)
    Out.Results.push_back(Scalars.at(Result)[0]);
  return std::move(Out);
}

Execution interpret(const Kernel &K, BlockRef Root,
                    ArrayRef<int64_t> Parameters) {
  Interpreter Machine(K, Parameters);
  Machine.run(Root);
  return Machine.finish();
}

static bool touchesMore(ArrayRef<Storage::Use> Was, ArrayRef<Storage::Use> Is) {
  constexpr size_t Element = 4;
  return any_of(seq(Was.size()), [&](size_t Byte) {
    return Is[Byte] > Was[Byte] &&
           (Is[Byte] == Storage::Written || Byte < Element ||
            Byte + Element >= Was.size() || !Was[Byte - Element] ||
            !Was[Byte + Element]);
  });
}

std::string differenceOf(const Execution &Old, const Execution &New) {
  if (!Old.Fault.empty() || !New.Fault.empty())
    return Old.Fault + New.Fault;
  for (auto [Number, Was, Is] : enumerate(Old.Arguments, New.Arguments)) {
    if (Was.Bytes != Is.Bytes)
      return "argument " + std::to_string(Number) + " ends differently";
    if (Was.Uses != Is.Uses && touchesMore(Was.Uses, Is.Uses))
      return "it touches more of argument " + std::to_string(Number);
  }
  if (Old.Results != New.Results)
    return "a result differs";
  if (!std::ranges::includes(Old.Divisions, New.Divisions))
    return "it makes a division of its own";
  return "";
}

} // namespace nestfold::schedule
