// Each kind of code that a runtime runs.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Shop {
  public static unsafe class Code {
    static readonly Random random = new Random(1);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Library() {
      var counts = new Dictionary<string, int>();
      var text = new StringBuilder();
      for (int index = 0; index < 500; ++index) {
        string key = text.Clear().Append("key").Append(random.Next(200)).ToString();
        int count;
        counts[key] = counts.TryGetValue(key, out count) ? count + 1 : 1;
      }
      List<string> keys = counts.Keys.ToList();
      keys.Sort(string.CompareOrdinal);
      Program.Sink += keys.Where(key => key.EndsWith("7", StringComparison.Ordinal)).Sum(key => counts[key]);
    }

    public struct Pair<A, B> { public A First; public B Second; }
    public class Fresh<T> { public int Count = new List<T> { default(T) }.Count; }

    static readonly Type[] parts = {
      typeof(byte), typeof(sbyte), typeof(short), typeof(ushort), typeof(int), typeof(uint), typeof(long),
      typeof(ulong), typeof(float), typeof(double), typeof(char), typeof(bool)};
    static int made;

    // .NET optimises nothing while new methods keep coming.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeType() {
      Type type = typeof(int);
      for (int rest = ++made; rest > 0; rest /= parts.Length)
        type = typeof(Pair<,>).MakeGenericType(type, parts[rest % parts.Length]);
      Program.Sink += Activator.CreateInstance(typeof(Fresh<>).MakeGenericType(type)).GetHashCode();
    }

    public static void MakeTypes(int count) {
      for (int index = 0; index < count; ++index) MakeType();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Checksum(string text) {
      long sum = 0;
      foreach (char letter in text) sum = sum * sum * sum + letter;
      return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Mix() {
      MakeType();
      for (int index = 0; index < 400; ++index) {
        string text = string.Format("{0:F3} {1}", random.NextDouble(), new Version(index, 2));
        for (int again = 0; again < 4; ++again) Program.Sink += Checksum(text);
        Program.Sink += Convert.ToBase64String(Encoding.UTF8.GetBytes(text)).Length + (long)tgamma(index % 9 + 0.5);
      }
    }

    [DllImport("libm.so.6")] static extern double tgamma(double value);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void CallLibm() {
      for (int index = 0; index < 1000; ++index) Program.Sink += (long)tgamma(index * 0.01 + 0.5);
    }

    delegate int Comparison(int* first, int* second);
    [DllImport("libc.so.6")] static extern void qsort(int* items, long count, long size, Comparison compare);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Compare(int* first, int* second) { return first->CompareTo(*second); }

    static readonly Comparison comparison = Compare;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void SortNatively() {
      var items = new int[2000];
      for (int index = 0; index < items.Length; ++index) items[index] = random.Next();
      fixed (int* first = items) qsort(first, items.Length, sizeof(int), comparison);
      Program.Sink += items[0];
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static long Square(long value) { return value * value * value + 1; }
    [MethodImpl(MethodImplOptions.NoInlining)] static long Twist(long value) { return value * 31 ^ value >> 7; }

    // It is entered once, so it can only be replaced while it runs.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long LoopForever() {
      long value = 0;
      for (long round = 0; !Bridge.Finishing; ++round) {
        value = Square(value) * value * value;
        if (round == 1000000) Bridge.Ready();
      }
      return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void EnterOnce() { Program.Sink += LoopForever(); }

    [MethodImpl(MethodImplOptions.NoInlining)] static long CallSquare(long value) { return Square(value) + 1; }
    [MethodImpl(MethodImplOptions.NoInlining)] static long CallTwist(long value) { return Twist(value) + 1; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Leaves() {
      for (int index = 0; index < 500; ++index) Program.Sink = CallTwist(CallSquare(Program.Sink));
    }

    public class Box<T> {
      public class Lid {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public long Open<U>(T item, U key) { return Split.Spin(5000) + item.GetHashCode() + key.GetHashCode(); }
      }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Generics() {
      Program.Sink += new Box<int>.Lid().Open(1, 2.0) + new Box<string>.Lid().Open("a", "b");
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static void Fail() { throw new InvalidOperationException(); }
    [MethodImpl(MethodImplOptions.NoInlining)] static void Recover() { Program.Sink += Split.Spin(100000); }
    [MethodImpl(MethodImplOptions.NoInlining)] static void CleanUp() { Program.Sink += Split.Spin(100000); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Handlers() {
      try {
        try { Fail(); } finally { CleanUp(); }
      } catch (InvalidOperationException) {
        Recover();
      }
    }
  }
}
