// The report for programs. docs/explain.md has the schema.

#include "explain/Report.h"

#include "llvm/Support/JSON.h"

using namespace llvm;

namespace nestfold::explain {

/// Goes up when a field is removed or changes its meaning.
constexpr int SchemaVersion = 1;

static json::Value textOrNull(const std::string &Text) {
  return Text.empty() ? json::Value(nullptr) : json::Value(Text);
}

static void writeFinding(const Finding &F, json::OStream &Out) {
  Out.attribute("line", F.Line);
  Out.attribute("column", F.Column);
  Out.attribute("pass", F.Pass);
  Out.attribute("applied", F.Applied);
  Out.attribute("name", F.Name);
  Out.attribute("message", F.Message);
  Out.attribute("guard", textOrNull(F.Guard));
  Out.attribute("remedy", textOrNull(F.Remedy));
  Out.attribute("compiled_in", json::Array(F.Functions));
  Out.attribute("gain", F.Gain > 0 ? json::Value(F.Gain) : nullptr);
  Out.attribute("code_bytes", F.Gain > 0 ? json::Value(F.CodeBytes) : nullptr);
}

static void writeNest(const Nest &N, Measure Basis, json::OStream &Out) {
  Out.attribute("file", printable(N.Path));
  Out.attribute("function", N.Function);
  Out.attribute("first_line", N.FirstLine);
  Out.attribute("last_line", N.LastLine);
  Out.attribute("outcome", nameOf(N.outcome()));
  Out.attributeArray("findings", [&] {
    for (const Finding &F : N.Findings)
      Out.object([&] { writeFinding(F, Out); });
  });
  Out.attribute("rank", N.Rank);
  Out.attribute("share",
                Basis == Measure::Estimate ? nullptr : json::Value(N.Share));
}

static void writeUnit(const Compiled &Unit, json::OStream &Out) {
  Out.attribute("file", printable(Unit.Source));
  Out.attribute("compiled", !Unit.Failed);
  Out.attribute("message", textOrNull(Unit.Message));
}

void writeJSON(const Report &R, raw_ostream &OS) {
  json::OStream Out(OS, /*IndentSize=*/2);
  Out.object([&] {
    Out.attribute("version", SchemaVersion);
    Out.attribute("nestfold", NESTFOLD_VERSION);
    Out.attribute("ranked_by", R.Basis == Measure::Time     ? "time"
                               : R.Basis == Measure::Counts ? "counts"
                                                            : "estimate");
    Out.attributeArray("nests", [&] {
      for (const SourceFile &File : R.Files)
        for (const Nest &N : File.Nests)
          Out.object([&] { writeNest(N, R.Basis, Out); });
    });
    Out.attributeArray("units", [&] {
      for (const Compiled &Unit : R.Units)
        Out.object([&] { writeUnit(Unit, Out); });
    });
  });
  OS << '\n';
}

} // namespace nestfold::explain
