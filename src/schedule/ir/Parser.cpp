#include "schedule/ir/Parser.h"

#include "schedule/ir/Scanner.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace nestfold::schedule {

namespace {

/// Its readers return null once the line has an error.
class Parser {
public:
  Parser(Kernel &K, Module &M, StringRef Text);
  Error run();

private:
  struct Line {
    size_t Number, Indent;
    StringRef Text;
  };

  void nextLine();
  /// Whether a line follows that is indented by \p Indent or more.
  bool continues(size_t Indent) const {
    return In && Here < Lines.size() && Lines[Here].Indent >= Indent;
  }

  Type *type();
  const Array *declaration(Array::KindType Kind);
  bool signature();

  Access access(const Array &Of);
  SmallVector<const Expr *, 3> operands();
  const Expr *constant();
  const Expr *operation(StringRef Name, bool IsCall);
  void findOperation(StringRef Name, Expr &E);
  void findCallee(StringRef Name, Expr &E);
  const Expr *expression();

  const Node *loop();
  const Node *branch();
  const Node *assignment();
  Block body();
  Block block();

  Kernel &K;
  Module &M;
  SmallVector<Line> Lines;
  size_t Here = 0;
  Scanner In;
  StringMap<const Array *> Arrays;
  /// What `let` has named.
  StringMap<const Expr *> Values;
  SmallVector<Polynomial, 0> Variables;
  int64_t Assignments = 0;
};

} // namespace

Parser::Parser(Kernel &K, Module &M, StringRef Text) : K(K), M(M), In(K, "") {
  for (size_t Number = 1; !Text.empty(); ++Number) {
    StringRef Code = Text.split('\n').first.split(';').first.rtrim();
    if (!Code.empty())
      Lines.push_back({Number, Code.size() - Code.ltrim().size(), Code});
    Text = Text.split('\n').second;
  }
  if (!Lines.empty())
    In = Scanner(K, Lines.front().Text);
}

/// Stays on a line that has an error.
void Parser::nextLine() {
  if (!errorToBool(In.finish()) && ++Here < Lines.size())
    In = Scanner(K, Lines[Here].Text);
}

Type *Parser::type() {
  // LLVM would take a bracket after the type for a function's parameters.
  bool IsWord = !In.isAt("<") && !In.isAt("{") && !In.isAt("[");
  StringRef Whole = IsWord ? In.word() : In.bracketed();
  auto [Element, Count] = Whole.rsplit('x');
  unsigned Lanes = 1;
  std::string Text(IsWord && !Count.getAsInteger(10, Lanes) ? Element : Whole);
  if (In.take("addrspace"))
    Text += " addrspace" + In.bracketed().str();
  SMDiagnostic Problem;
  Type *Ty = In ? parseType(Text, Problem, M) : nullptr;
  if (!Ty || !Ty->isSized() || !Lanes ||
      (Lanes > 1 && !VectorType::isValidElementType(Ty)))
    return In.fail("'" + Whole + "' is no type of a value");
  return withLanes(Ty, Lanes);
}

const Array *Parser::declaration(Array::KindType Kind) {
  Array New{Kind, In.word().str(), nullptr};
  In.expect(":");
  New.Element = type();
  while (In.isAt("[") || In.isAt("->")) {
    if (In.take("->"))
      New.TableRank = New.Strides.size();
    In.expect("[");
    New.Strides.push_back(In.polynomial());
    In.expect("]");
  }
  if (Kind == Array::Buffer && New.Strides.empty()) {
    New.Kind = Array::Scalar;
  } else if (Kind == Array::Buffer) {
    In.expect("of");
    New.Bytes = In.polynomial();
  }
  if (New.isScalar() != New.Strides.empty())
    return In.fail(New.isScalar() ? "a result has no strides"
                                  : "an array needs a stride");
  if (!New.isScalar() && New.Strides.back().asConstant().value_or(0) <= 0)
    return In.fail("the last stride must be a positive constant");
  if (!In)
    return nullptr;

  // The pieces of a loop each declare the same array anew.
  const Array *&Known = Arrays[New.Name];
  if (!Known)
    return Known = &K.add(std::move(New));
  if (Kind != Array::Buffer || is_contained(K.Results, Known) ||
      std::tie(Known->Kind, Known->Element, Known->Strides, Known->Bytes) !=
          std::tie(New.Kind, New.Element, New.Strides, New.Bytes))
    return In.fail("the name '" + New.Name + "' is taken");
  return Known;
}

/// Reads one line of the signature, if that is what comes next.
bool Parser::signature() {
  if (In.take("parameter")) {
    StringRef Name = In.word();
    Interval Range;
    if (In.take(":")) {
      Range.Low = In.take("-inf") ? Range.Low : In.integer({});
      In.expect("..");
      Range.High = In.take("inf") ? Range.High : In.integer(Range);
    }
    if (K.findSymbol(Name))
      In.fail("the name '" + Name + "' is taken");
    else
      K.addParameter(Name, Range);
  } else if (In.take("array")) {
    K.Arguments.push_back(declaration(Array::Argument));
  } else if (In.take("result")) {
    K.Results.push_back(declaration(Array::Scalar));
  } else if (In.take("input")) {
    In.expect("$");
    In.integer(Interval::of(K.Inputs.size()));
    In.expect(":");
    K.Inputs.push_back(type());
  } else {
    return false;
  }
  nextLine();
  return true;
}

Access Parser::access(const Array &Of) {
  Access Place{&Of, Of.Element};
  while (In.take("[")) {
    Place.Subscripts.push_back(In.polynomial());
    In.expect("]");
  }
  if (In.take(":"))
    Place.Ty = type();
  return Place;
}

SmallVector<const Expr *, 3> Parser::operands() {
  SmallVector<const Expr *, 3> All;
  In.list("(", ")", [&] { All.push_back(expression()); });
  return All;
}

const Expr *Parser::constant() {
  StringRef Text = In.bracketed();
  if (!In)
    return nullptr;
  SMDiagnostic Problem;
  Constant *Literal =
      parseConstantValue(Text.drop_front().drop_back().str(), Problem, M);
  return Literal ? &K.constant(*Literal)
                 : In.fail(Text + " is no constant: " + Problem.getMessage());
}

void Parser::findCallee(StringRef Name, Expr &E) {
  auto *Ty = FunctionType::get(
      E.Ty, map_to_vector(E.Operands, [](const Expr *A) { return A->Ty; }),
      /*isVarArg=*/false);
  auto *Callee =
      dyn_cast<Function>(M.getOrInsertFunction(Name, Ty).getCallee());
  if (!Callee || Callee->getFunctionType() != Ty)
    return void(In.fail("@" + Name + " has another type"));
  E.Op = {.Opcode = Instruction::Call,
          .Callee = Callee,
          .SetsErrno = !Callee->doesNotAccessMemory()};
  if (E.Op.SetsErrno && is_contained({"sqrt", "sqrtf", "sqrtl"}, Name))
    E.Op.Intrinsic = Intrinsic::sqrt;
}

/// Whether \p E has as many operands as it takes, and of types that agree.
static bool hasFittingOperands(const Expr &E) {
  ArrayRef<const Expr *> Of = E.Operands;
  unsigned Opcode = E.Op.Opcode;
  auto Takes = [&](size_t Count) {
    return Of.size() == Count &&
           (Count == 1 || Of.end()[-2]->Ty == Of.back()->Ty);
  };
  if (E.Kind == Expr::Broadcast || E.Kind == Expr::Any ||
      Instruction::isCast(Opcode))
    return Takes(1);
  if (E.Kind == Expr::Shuffle)
    return (Takes(1) || Takes(2)) && E.Lanes.size() == laneCount(E.Ty);
  if (E.Kind == Expr::FillIdle)
    return Of.size() == 2;
  if (Instruction::isUnaryOp(Opcode) || Opcode == Instruction::Freeze)
    return Takes(1) && E.Ty == Of[0]->Ty;
  if (Instruction::isBinaryOp(Opcode))
    return Takes(2) && E.Ty == Of[0]->Ty;
  if (Opcode == Instruction::ICmp || Opcode == Instruction::FCmp)
    return Takes(2) && E.Ty == CmpInst::makeCmpResultType(Of[0]->Ty);
  if (Opcode == Instruction::Select)
    return Takes(3) && Of[0]->Ty->isIntOrIntVectorTy(1);
  return Opcode == Instruction::Call || !Of.empty();
}

void Parser::findOperation(StringRef Name, Expr &E) {
  E.Kind = StringSwitch<Expr::KindType>(Name)
               .Case("broadcast", Expr::Broadcast)
               .Case("concat", Expr::Concat)
               .Case("shuffle", Expr::Shuffle)
               .Case("any", Expr::Any)
               .Case("fill_idle", Expr::FillIdle)
               .Default(Expr::Apply);
  if (E.Kind != Expr::Apply)
    return;
  if (Name.starts_with("llvm.") &&
      (E.Op.Intrinsic = Intrinsic::lookupIntrinsicID(Name))) {
    E.Op.Opcode = Instruction::Call;
    return;
  }
  for (unsigned Opcode :
       seq<unsigned>(Instruction::UnaryOpsBegin, Instruction::OtherOpsEnd)) {
    StringRef Own = Instruction::getOpcodeName(Opcode);
    if (Opcode != Instruction::ICmp && Opcode != Instruction::FCmp) {
      if (Name == Own && Opcode != Instruction::Call)
        E.Op.Opcode = Opcode;
      continue;
    }
    for (CmpInst::Predicate How : Opcode == Instruction::ICmp
                                      ? CmpInst::ICmpPredicates()
                                      : CmpInst::FCmpPredicates())
      if (Name.split('.') == std::pair(Own, CmpInst::getPredicateName(How)))
        E.Op = {.Opcode = Opcode, .Predicate = How};
  }
  if (!E.Op.Opcode)
    In.fail("there is no operation '" + Name + "'");
}

const Expr *Parser::operation(StringRef Name, bool IsCall) {
  Expr E{.Kind = Expr::Apply, .Ty = In.take(":") ? type() : nullptr};
  if (In.isAt("<"))
    In.list("<", ">", [&] { E.Lanes.push_back(In.integer({0, INT16_MAX})); });
  if (!In.isAt("("))
    return In.fail("there is no array '" + Name + "'");
  E.Operands = operands();
  if (!E.Ty && E.Operands.empty())
    In.fail("'" + Name + "' needs a type");
  if (!In)
    return nullptr;
  if (!E.Ty)
    E.Ty = E.Operands.back()->Ty;
  if (IsCall)
    findCallee(Name, E);
  else
    findOperation(Name, E);
  if (In && !hasFittingOperands(E))
    In.fail("the operands of '" + Name + "' do not fit it");
  return In ? &K.intern(std::move(E)) : nullptr;
}

const Expr *Parser::expression() {
  if (In.isAt("("))
    return constant();
  if (In.take("%")) {
    StringRef Name = In.word();
    const Expr *Named = Values.lookup(Name);
    return Named ? Named : In.fail("there is no value %" + Name);
  }
  if (In.take("$")) {
    unsigned Number = In.integer({0, int64_t(K.Inputs.size()) - 1});
    return In ? &K.intern({.Kind = Expr::Input,
                           .Ty = K.Inputs[Number],
                           .Number = Number})
              : nullptr;
  }
  if (In.take("index")) {
    In.expect(":");
    Type *Ty = type();
    In.expect("(");
    Polynomial Value = In.polynomial();
    In.expect(")");
    return In ? &K.index(Value, Ty) : nullptr;
  }
  bool IsCall = In.take("@");
  StringRef Name = In.word();
  if (IsCall || !Arrays.contains(Name))
    return operation(Name, IsCall);
  Access From = access(*Arrays.at(Name));
  Expr Load{.Kind = Expr::Load, .Ty = From.Ty, .From = From};
  if (In.take("where") && (Load.Operands = operands()).size() != 2)
    In.fail("a masked load takes a mask and the values of the other lanes");
  return In ? &K.intern(std::move(Load)) : nullptr;
}

const Node *Parser::loop() {
  const Symbol &Variable = K.variable(In.word());
  if (!Variable.Depth)
    In.fail("the name '" + Variable.Name + "' is taken");
  For L(Variable, 0, 0);
  In.expect("=");
  L.First = In.polynomial();
  In.expect("..");
  L.Last = In.polynomial();
  for (auto [Kind, Name] : enumerate(LoopKindNames))
    if (In.take(Name))
      L.Order = LoopKind(Kind);
  if (L.isInStep() || L.Order == LoopKind::Threads)
    L.Width = In.integer({1, INT16_MAX});
  if (L.Order == LoopKind::Threads) {
    In.expect("where");
    L.Surplus = In.polynomial();
    In.expect(">=");
    In.expect("0");
  }
  if (L.Order == LoopKind::Lanes) {
    In.expect("by");
    L.Lanes = In.integer({1, INT16_MAX});
  }
  Variables.push_back(L.index());
  L.Body = body();
  Variables.pop_back();
  return K.add(std::move(L));
}

const Node *Parser::branch() {
  if (In.take("if")) {
    bool IsRare = In.take("rarely");
    const Expr *Test = expression();
    return Test ? K.add(If(*Test, body(), IsRare)) : nullptr;
  }
  In.expect("where");
  Condition Where;
  do {
    Constraints &All = Where.emplace_back();
    do {
      Polynomial Left = In.polynomial();
      bool IsBelow = In.take("<=");
      if (!IsBelow)
        In.expect(">=");
      All.push_back((Left - In.polynomial()) * (IsBelow ? -1 : 1));
    } while (In.take("and"));
  } while (In.take("or"));
  return K.add(If(Where, body()));
}

const Node *Parser::assignment() {
  Assign A(ArrayRef<Store>{});
  A.Instance = {Assignments++};
  append_range(A.Instance, Variables);
  do {
    StringRef Name = In.word();
    if (!Arrays.contains(Name))
      return In.fail("there is no array '" + Name + "'");
    Store &S = A.Stores.emplace_back(Store{access(*Arrays.at(Name)), nullptr});
    In.expect("=");
    S.Value = expression();
    if (In.take("masked"))
      S.Mask = expression();
    if (In.take("in any order"))
      A.Folds = Folding::InAnyOrder;
    nextLine();
  } while (In.take("and"));
  return K.add(std::move(A));
}

/// Ends a line, and reads what is indented under it.
Block Parser::body() {
  size_t Indent = Lines[Here].Indent;
  nextLine();
  return continues(Indent + 1) ? block() : Block();
}

Block Parser::block() {
  Block Nodes;
  for (size_t Indent = Lines[Here].Indent; continues(Indent);) {
    if (Lines[Here].Indent != Indent) {
      In.fail("it is indented unlike the lines before it");
    } else if (In.take("let")) {
      In.expect("%");
      StringRef Name = In.word();
      In.expect("=");
      const Expr *Value = expression();
      Values[Name] = Value;
      nextLine();
    } else if (In.take("alloc")) {
      if (const Array *Of = declaration(Array::Buffer))
        Nodes.push_back(K.add(Alloc(*Of)));
      nextLine();
    } else {
      Nodes.push_back(In.take("for")                      ? loop()
                      : In.isAt("if") || In.isAt("where") ? branch()
                                                          : assignment());
    }
  }
  return Nodes;
}

Error Parser::run() {
  while (signature())
    ;
  if (continues(0))
    K.Original = block();
  if (continues(0))
    In.fail("it is indented unlike the lines before it");
  if (In)
    return Error::success();
  return createStringError("line " + Twine(Lines[Here].Number) + ": " +
                           toString(In.finish()));
}

Expected<std::unique_ptr<Kernel>> parseKernel(StringRef Text, Module &M) {
  auto K = std::make_unique<Kernel>(M.getContext(), M.getDataLayout());
  if (Error Problem = Parser(*K, M, Text).run())
    return Problem;
  return K;
}

} // namespace nestfold::schedule
