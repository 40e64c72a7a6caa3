// `nestfold reasons`: prints the page docs/reasons.md from the table.

#include "Command.h"

#include "report/Refusal.h"

using namespace llvm;

namespace nestfold {

static constexpr StringLiteral Introduction =
    R"(# Reasons for refusal

<!-- `make docs` writes this page from src/report/reasons/. -->

When nestfold leaves a loop alone, `-Rpass-missed=nestfold` and [`nestfold explain`](explain.md)
give one of these reasons. The name is the remark's name in optimisation records and in JSON. A
remark has variables, lines and figures in place of "…".

| name | message | remedy |
|---|---|---|
)";

static void printCell(StringRef Text) {
  outs() << ' ';
  for (char Letter : Text) {
    if (StringRef("|*<>_").contains(Letter))
      outs() << '\\';
    outs() << Letter;
  }
  outs() << (Text.empty() ? "|" : " |");
}

int runReasons(ArrayRef<const char *> Args) {
  if (!Args.empty())
    return fail("reasons takes no option, but was given '" + Twine(Args[0]) +
                "'");
  SmallVector<Refusal, 0> Sorted;
  for (size_t Index = 0; Index < allReasons().size(); ++Index)
    Sorted.push_back(refuse(static_cast<Reason>(Index), "…", "…", "…"));
  sort(Sorted, [](const Refusal &A, const Refusal &B) {
    return A.entry().Name < B.entry().Name;
  });

  outs() << Introduction;
  for (const Refusal &Why : Sorted) {
    outs() << "| `" << Why.entry().Name << "` |";
    printCell(Why.message());
    printCell(adviceOf(Why.entry().Fix));
    outs() << '\n';
  }
  return 0;
}

} // namespace nestfold
