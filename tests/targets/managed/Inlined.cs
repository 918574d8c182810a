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

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static long Scramble(long value) {
      for (int round = 0; round < 1000; ++round) value = value * value * value + round; // line of the inlined loop
      return value;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static void Add() { Program.Sink += Scramble(Program.Sink | 3); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Statements() {
      for (int round = 0; round < 100; ++round) Add();
    }
  }
}
