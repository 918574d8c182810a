// A fixed amount of work, nearly all of it inside the class library. The time of `CountWords` follows `passes`.
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Text;

namespace Shop {
  public static class LibraryJob {
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    static readonly SortedSet<string> words = new SortedSet<string>(System.StringComparer.Ordinal);

    [MethodImpl(Apart)]
    static int CountWords(uint[] values, int passes) {
      for (int index = 0; index < passes; ++index)
        words.Add((values[index % values.Length] % 500).ToString());  // the line of the set
      return words.Count;
    }

    [MethodImpl(Apart)]
    static uint Rank(uint[] values) {
      var ranked = values.ToList();
      ranked.Sort();
      return ranked[5];
    }

    [MethodImpl(Apart)] static int Deduplicate(uint[] values) { return values.Distinct().Count(); }

    [MethodImpl(Apart)]
    static int Print(uint[] values) {
      var text = new StringBuilder();
      for (int index = 0; index < values.Length / 4; ++index) text.Append(values[index] / 7.0).Append(' ');
      return text.Length;
    }

    public static void Run(int rounds, int passes) {
      var values = new uint[4000];
      uint seed = 1;
      for (int round = 0; round < rounds; ++round) {
        for (int index = 0; index < values.Length; ++index) values[index] = seed = seed * 1664525 + 1013904223;
        Program.Sink += CountWords(values, passes) + Rank(values) + Deduplicate(values) + Print(values);
      }
    }
  }
}
