// The report as one page. Users' text goes only between tags, and escaped; the
// script reads the page, and has no data of its own.

#include "compat/Containers.h"
#include "explain/Report.h"
#include "explain/Units.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace nestfold::explain {

static constexpr StringLiteral Head = R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>nestfold report</title>
<style>
:root { color-scheme: light dark; --rule: #8885; --dim: light-dark(#57606a, #9da7b1);
        --done: light-dark(#116329, #56d364); --remedy: light-dark(#8a5300, #e3b341); }
[hidden] { display: none !important; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 0 auto; padding: 0 1rem 2rem; }
h1 { font-size: 1.4rem; margin-bottom: 0; }
h2 { font-size: 1.05rem; margin: 1.6rem 0 0; overflow-wrap: anywhere; }
form { position: sticky; top: 0; display: flex; flex-wrap: wrap; gap: .5rem 1rem; align-items: center;
       padding: .6rem 0; background: Canvas; border-bottom: 1px solid var(--rule); }
input, select { font: inherit; }
output, .where { color: var(--dim); }
.nest { --tone: var(--dim); margin: .8rem 0; border: 1px solid var(--rule); border-radius: 6px;
        border-left: 4px solid var(--tone); overflow-x: auto; padding-bottom: .4rem; }
.nest[data-outcome=rewritten], .applied { --tone: var(--done); }
.nest[data-outcome=remedy], .remedy { --tone: var(--remedy); }
.refused { --tone: var(--dim); }
h3 { font-size: 1rem; margin: 0 0 .4rem; padding: .4rem .8rem; border-bottom: 1px solid var(--rule); }
.outcome, .remedy b, .applied > b { color: var(--tone); }
code, pre { font: 13px/1.5 ui-monospace, monospace; tab-size: 4; }
code { display: block; white-space: pre; }
code::before { content: attr(data-line); display: inline-block; width: 3.5rem; margin-right: 1rem;
               text-align: right; color: var(--dim); }
pre { overflow-x: auto; }
.finding { margin: .25rem .8rem .25rem 4.5rem; padding: .15rem .6rem; font-size: .92rem;
           border-left: 3px solid var(--tone); background: #8881; }
</style>
<h1>nestfold report</h1>
)html";

static constexpr StringLiteral Script = R"html(<script>
const form = document.forms.filter;
const nests = [...document.querySelectorAll(".nest")].map(node => ({
  node,
  text: (node.parentNode.firstElementChild.textContent + "\n" + node.textContent).toLowerCase(),
  passes: [...node.querySelectorAll(".finding")].map(finding => finding.dataset.pass),
}));
for (const pass of [...new Set(nests.flatMap(nest => nest.passes))].sort())
  form.pass.add(new Option(pass, pass));

function filter() {
  const words = form.search.value.toLowerCase().split(/\s+/);
  for (const {node, text, passes} of nests)
    node.hidden = !(["", node.dataset.outcome].includes(form.outcome.value) &&
                    ["", ...passes].includes(form.pass.value) &&
                    words.every(word => text.includes(word)));
  for (const file of document.querySelectorAll(".file"))
    file.hidden = !file.querySelector(".nest:not([hidden])");
  form.shown.value = `${nests.filter(nest => !nest.node.hidden).length} of ${nests.length} shown`;
}
form.addEventListener("input", filter);
form.addEventListener("submit", event => event.preventDefault());
filter();
</script>
</html>
)html";

static constexpr StringLiteral Filters = R"html(<form name="filter">
<label>Search <input name="search" type="search" placeholder="file, function, code or reason" size="28"></label>
<label>Outcome <select name="outcome"><option value="">any<option value="rewritten">rewritten
<option value="remedy">with a remedy<option value="unchanged">unchanged</select></label>
<label>Pass <select name="pass"><option value="">any</select></label>
<output name="shown"></output>
</form>
)html";

static std::string escaped(StringRef Text) {
  std::string Safe;
  raw_string_ostream OS(Safe);
  printHTMLEscaped(printable(Text), OS);
  return Safe;
}

static void writeFinding(const Finding &F, const Nest &N, raw_ostream &OS) {
  OS << "<div class=\"finding " << (F.Applied ? "applied" : "refused")
     << "\" data-pass=\"" << escaped(F.Pass) << "\">";
  if (F.Applied)
    OS << "<b>" << escaped(F.Message) << "</b>";
  else
    OS << escaped(F.Message);
  if (std::string Where = onlyIn(F, N); !Where.empty())
    OS << " <span class=\"where\">in " << escaped(Where) << "</span>";
  if (!F.Guard.empty())
    OS << "\n<div><b>Guard:</b> " << escaped(F.Guard) << "</div>";
  if (std::string Payoff = payoffOf(F); !Payoff.empty())
    OS << "\n<div><b>Estimate:</b> " << Payoff << "</div>";
  if (!F.Remedy.empty())
    OS << "\n<div class=\"remedy\"><b>Remedy:</b> " << escaped(F.Remedy)
       << "</div>";
  OS << "</div>\n";
}

static void writeNest(const Nest &N, const SourceFile &File, StringRef Weight,
                      raw_ostream &OS) {
  OS << "<article class=\"nest\" data-outcome=\"" << nameOf(N.outcome())
     << "\">\n<h3>" << escaped(N.Function) << ": <span class=\"outcome\">"
     << labelOf(N.outcome()) << "</span> <span class=\"where\">" << Weight
     << "</span></h3>\n";
  ArrayRef<Finding> Pending = N.Findings;
  for (unsigned Line = N.FirstLine; Line <= N.LastLine; ++Line) {
    if (File.has(Line))
      OS << "<code data-line=\"" << Line << "\">" << escaped(File.line(Line))
         << "</code>\n";
    while (!Pending.empty() && Pending.front().Line == Line)
      writeFinding(takeFirst(Pending), N, OS);
  }
  OS << "</article>\n";
}

static void writeHottest(const Report &R, raw_ostream &OS) {
  std::vector<const Nest *> Hottest = R.hottest();
  if (Hottest.empty())
    return;
  OS << "<p>" << escaped(R.titleOfHottest()) << ":</p>\n<ol>\n";
  for (const Nest *N : Hottest) {
    OS << "<li><b>" << escaped(N->Function) << "</b> at "
       << escaped(shownPath(N->Path)) << ':' << N->FirstLine
       << " <span class=\"where\">" << R.weightOf(*N) << "</span>";
    if (const Finding *F = N->headline())
      OS << "<div>" << escaped(F->Message) << "</div>";
    OS << "</li>\n";
  }
  OS << "</ol>\n";
}

void writeHTML(const Report &R, raw_ostream &OS) {
  OS << Head << "<p>" << R.summary() << "</p>\n";
  for (const Compiled &Unit : R.Units)
    if (Unit.Failed)
      OS << "<details><summary>" << escaped(shownPath(Unit.Source))
         << " did not compile</summary><pre>" << escaped(Unit.Message)
         << "</pre></details>\n";
  for (const auto &[Subject, Note] : R.notes())
    OS << "<p>" << escaped(Subject) << ": " << escaped(Note) << "</p>\n";
  writeHottest(R, OS);
  OS << Filters;
  // Neighbours from one file share its heading.
  for (ArrayRef Rest = R.Order; !Rest.empty();) {
    const SourceFile &File = *Rest.front().second;
    OS << "<section class=\"file\"><h2>" << escaped(shownPath(File.Path))
       << "</h2>\n";
    while (!Rest.empty() && Rest.front().second == &File) {
      const Nest &N = *takeFirst(Rest).first;
      writeNest(N, File, R.weightOf(N), OS);
    }
    OS << "</section>\n";
  }
  OS << Script;
}

} // namespace nestfold::explain
