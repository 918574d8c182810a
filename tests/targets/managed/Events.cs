// What keeps a runtime busy.
using System;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop {
  public class OutOfStockException : Exception {}

  public static class Events {
    static void IdleUntil(Func<bool> condition) {
      while (!condition()) Program.Sink += Split.Spin(100000);
    }

    // Works once after SIGUSR1, and then prints how many collections that took: of generation 0 or older, and so on.
    public static void WhenNudged(Action work) {
      var counts = new int[3];
      Console.Out.Flush();
      GC.Collect();
      for (int age = 0; age <= GC.MaxGeneration; ++age) counts[age] = -GC.CollectionCount(age);
      Bridge.Ready();
      IdleUntil(() => Bridge.Nudges > 0);
      work();
      GC.Collect();
      for (int age = 0; age <= GC.MaxGeneration; ++age) counts[age] += GC.CollectionCount(age);
      Console.WriteLine(string.Join(" ", counts));
      IdleUntil(() => Bridge.Finishing);
    }

    static readonly object[] kept = new object[300000];
    static int next;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Allocate() {
      for (int index = 0; index < 100000; ++index) {
        var item = new object[] {new byte[40], null};
        kept[index % 8 == 0 ? ++next % kept.Length : 0] = item;
      }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Purge() {
      GC.Collect();
      ++Program.Sink;
    }

    // Collects a large heap after SIGUSR1, and prints when that began and ended, in seconds since 1970.
    public static void PauseWhenNudged() {
      for (int index = 0; index < 6000000; ++index) kept[index % 1000] = new object[] {kept[index % 1000]};
      Purge();
      Bridge.Ready();
      IdleUntil(() => Bridge.Nudges > 0);
      long start = DateTimeOffset.UtcNow.ToUnixTimeMilliseconds();
      Purge();
      long end = DateTimeOffset.UtcNow.ToUnixTimeMilliseconds();
      Console.WriteLine(start + "e-3 " + end + "e-3");
      IdleUntil(() => Bridge.Finishing);
    }

    public static void Collect() {
      for (int round = 1; round <= 60; ++round) {
        Allocate();
        GC.Collect(round % 12 == 0 ? 2 : round % 4 == 0 ? 1 : 0);
      }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fail(int round) {
      if (round % 4 == 0) throw new ArgumentException(); // line of the rare throw
      throw new OutOfStockException(); // line of the common throw
    }

    public static void Throw() {
      for (int round = 0; round < 40000; ++round) {
        try { Fail(round); } catch (Exception) { ++Program.Sink; }
      }
    }

    // Five waits of 200 ms.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Contend() {
      var gate = new object();
      for (int round = 0; round < 5; ++round) {
        var held = new ManualResetEvent(false);
        var holder = new Thread(() => {
          lock (gate) {
            held.Set();
            Thread.Sleep(200);
          }
        });
        holder.Start();
        held.WaitOne();
        lock (gate) ++Program.Sink;
        holder.Join();
      }
    }

    // The system keeps 15 letters, which do not tell these apart.
    public static void NamedThreads() {
      var started = new CountdownEvent(2);
      foreach (string name in new[] {"Order processor north", "Order processor south"}) {
        new Thread(() => {
          started.Signal();
          IdleUntil(() => Bridge.Finishing);
        }) {Name = name}.Start();
      }
      started.Wait();
      Bridge.Ready();
      while (!Bridge.Finishing) Thread.Sleep(50);
    }
  }
}
