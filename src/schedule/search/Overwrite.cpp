//   for j: D[i][j] = f(D[i][k])    =>    j below k;  j = k;  j above k

#include "schedule/search/Strategy.h"

using namespace llvm;

namespace nestfold::schedule {

void splitAtOverwrite(const Site &At) {
  for (const Statement &Writer : At.Body)
    for (const Statement &Reader : At.Body)
      for (const Access *Read : Reader.Reads) {
        std::optional<Polynomial> Point =
            whereTheyMeet(Writer.target(), *Read, At.hot());
        if (!Point || misses(At.K, Writer, Writer.target(), *Read))
          continue;
        Plan P = At.From;
        splitRange(P, At.hot().Variable, {*Point, *Point});
        return At.offer(std::move(P),
                        "split loop " + labelOf(*At.hot().Variable) +
                            " where it overwrites its own operand");
      }
}

} // namespace nestfold::schedule
