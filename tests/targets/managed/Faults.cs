// Exceptions that the processor raises, and the runtime turns into managed ones.
using System;
using System.Runtime.CompilerServices;

namespace Shop {
  public static class Faults {
    // Once it is optimised, the very first instruction faults.
    [MethodImpl(MethodImplOptions.NoInlining)] static int LengthOf(string text) { return text.Length; }
    [MethodImpl(MethodImplOptions.NoInlining)] static long Divide(long by) { return Program.Sink / by; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void TryNull() {
      try { Program.Sink += LengthOf(null); } catch (NullReferenceException) { ++Program.Sink; }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void TryZero() {
      try { Program.Sink += Divide(0); } catch (DivideByZeroException) { ++Program.Sink; }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Raise() {
      TryNull();
      TryZero();
      ++Program.Sink;
    }
  }
}
