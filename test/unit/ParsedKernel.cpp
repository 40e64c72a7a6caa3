#include "ParsedKernel.h"

#include "schedule/ir/Parser.h"
#include "schedule/ir/Printer.h"
#include "schedule/steps/Replay.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace nestfold::schedule {

static constexpr StringLiteral Signature = R"(
    parameter n: 0 .. 40
    parameter m: 0 .. 40
    parameter p: 0 .. 40
    array A: float[256][4]
    array B: float[256][4]
    array C: float[256][4]
    array X: float[4]
    array Y: float[4]
)";

static std::unique_ptr<Kernel> parse(StringRef Text, Module &M) {
  auto K = parseKernel((Signature + Text).str(), M);
  if (!K)
    reportFatalUsageError(toString(K.takeError()) + " in:\n" + Text);
  return std::move(*K);
}

ParsedKernel::ParsedKernel(StringRef Text)
    : M(std::make_unique<Module>("test", Context)), K(parse(Text, *M)),
      Order(*K), P(*K, Order) {}

std::string ParsedKernel::take(StringRef Steps) {
  for (StringRef Step : split(Steps, ';'))
    if (Error Problem =
            Step.empty() ? Error::success() : replay(P, Step.trim()))
      return toString(std::move(Problem));
  return "";
}

std::string ParsedKernel::text() const { return textOf(P.root()); }

std::string textOf(BlockRef Nodes) {
  std::string Text;
  raw_string_ostream OS(Text);
  print(OS << '\n', Nodes, 4);
  return StringRef(Text).rtrim().str();
}

} // namespace nestfold::schedule
