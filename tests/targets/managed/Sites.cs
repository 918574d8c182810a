// Who allocates, and what the compiler renames.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop {
  public class Order { public long A, B, C, D, E, F, G, H, I, J; }
  public class Node { public Node Left, Right; }

  public static class Sites {
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    public static object Kept;

    [MethodImpl(Apart)] static void MakeOrders() { for (int index = 0; index < 3000; ++index) Kept = new Order(); }
    [MethodImpl(Apart)] static void MakeBuffers() { for (int index = 0; index < 6; ++index) Kept = new byte[47976]; }
    [MethodImpl(Apart)] static void MakeNodes() { for (int index = 0; index < 3000; ++index) Kept = new Node(); }

    // Nodes are a quarter of the bytes in both.
    public static void OrdersAndNodes() { MakeOrders(); MakeNodes(); }
    public static void BuffersAndNodes() { MakeBuffers(); MakeNodes(); }

    // The same work for the time, whatever it allocates.
    public static void Job(int orders) {
      for (int round = 0; round < 400; ++round) {
        if (round < orders) MakeOrders();
        MakeNodes();
        Program.Sink += Split.Spin(100000);
      }
    }

    static Node Tree(int depth) { return depth == 0 ? null : new Node {Left = Tree(depth - 1), Right = Tree(depth - 1)}; }

    // The runtime's own threads hardly get a turn.
    public static void CollectForever() {
      Kept = Tree(21);
      Program.Repeat(GC.Collect);
    }

    [MethodImpl(Apart)]
    public static void ThrowOnce() {
      try { throw new OutOfStockException(); } catch (OutOfStockException) { Thread.Sleep(100); }
    }

    // Begins after SIGUSR1, and outlasts the recording.
    public static void WaitForever() {
      var gate = new Order();
      lock (gate) {
        Bridge.Ready();
        while (Bridge.Nudges == 0) Thread.Sleep(10);
        new Thread(() => { lock (gate) ++Program.Sink; }) {Name = "waiter"}.Start();
        while (!Bridge.Finishing) Thread.Sleep(10);
      }
    }

    static IEnumerable<long> Prices() {
      yield return Split.Spin(100000);
    }

    static async Task<long> Quote() {
      await Task.Yield();
      return Split.Spin(1000000) + 1;
    }

    [MethodImpl(Apart)]
    public static void Renamed() {
      long rounds = 1000000;
      Func<long> lambda = () => Split.Spin(rounds) + 1;
      Kept = lambda;
      for (int round = 0; round < 10; ++round) Program.Sink += Prices().Sum();
      Program.Sink += Quote().Result + lambda();
#if !MONO
      [MethodImpl(Apart)] long Local() { return Split.Spin(rounds) + 1; }
      Program.Sink += Local();
#endif
    }

    // Waits inside the F# library, which is precompiled and has lines, and says where the runtime thinks it is.
    public static void WaitInLibrary(string library) {
      Assembly.LoadFrom(library).GetType("Microsoft.FSharp.Collections.SetModule").GetMethod("OfSeq")
          .MakeGenericMethod(typeof(string)).Invoke(null, new object[] {NamesThatNeverCome()});
    }

    static IEnumerable<string> NamesThatNeverCome() {
      var places = new StackTrace(1, true).GetFrames().Where(frame => frame.GetFileLineNumber() > 0)
          .Select(frame => frame.GetFileName().Split('/', '\\').Last() + ":" + frame.GetFileLineNumber()).ToList();
      Bridge.Ready();
      while (!Bridge.Finishing) Thread.Sleep(50);
      Console.WriteLine(string.Join(" ", places));
      yield break;
    }
  }
}
