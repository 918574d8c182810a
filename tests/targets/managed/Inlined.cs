// A method that every JIT inlines, unless it is told not to.
using System.Runtime.CompilerServices;

namespace Shop {
  public static class Inlined {
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static long Cube(long value) { return value * value * value; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Total() {
      long value = Program.Sink | 3;
      for (int round = 0; round < 100000; ++round) value = Cube(value);
      Program.Sink += value;
    }
  }
}
