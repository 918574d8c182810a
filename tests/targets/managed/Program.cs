// `managed MODE` runs one workload until SIGUSR2. It is C# 7, which Mono's compiler also takes.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop {
  public static unsafe class Bridge {
    [DllImport("bridge")] static extern void bridge_ready();
    [DllImport("bridge")] static extern int* bridge_finishing();
    [DllImport("bridge")] static extern int* bridge_nudges();

    static readonly int* finishing = bridge_finishing();
    static readonly int* nudges = bridge_nudges();

    public static void Ready() { bridge_ready(); }
    public static bool Finishing { get { return System.Threading.Volatile.Read(ref *finishing) != 0; } }
    // How often SIGUSR1 has come.
    public static int Nudges { get { return System.Threading.Volatile.Read(ref *nudges); } }
  }

  public static class Program {
    public static long Sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Repeat(Action work) {
      work();
      Bridge.Ready();
      while (!Bridge.Finishing) work();
    }

    static int Main(string[] arguments) {
      switch (arguments[0]) {
        case "library": Repeat(Code.Library); break;
        case "mix": Repeat(Code.Mix); break;
        case "many-methods": Code.MakeTypes(20000); Repeat(Split.Serve); break;
        case "pinvoke": Repeat(Code.CallLibm); break;
        case "callback": Repeat(Code.SortNatively); break;
        case "osr": Code.EnterOnce(); break;
        case "leaves": Repeat(Code.Leaves); break;
        case "generics": Repeat(Code.Generics); break;
        case "handlers": Repeat(Code.Handlers); break;
        case "split": Repeat(Split.Serve); break;
        case "brief": Split.ServeFor(int.Parse(arguments[1])); return 7;
        case "dynamic": Repeat(Transient.MakeAndCall); break;
        case "unload": Repeat(Transient.LoadAndUnload); break;
        case "churn-dynamic": Churn.Repeat(Churn.RunDynamic); break;
        case "churn-copies": Churn.Repeat(Churn.RunCopy); break;
        case "made": Churn.a_999999(int.Parse(arguments[1])); break;
        case "inlined": Repeat(Inlined.Total); break;
        case "faults": Repeat(Faults.Raise); break;
#if MONO
        case "domains": Transient.TwoDomains(); break;
#endif
        case "collect": Events.WhenNudged(Events.Collect); break;
        case "pause": Events.PauseWhenNudged(); break;
        case "throw": Events.WhenNudged(Events.Throw); break;
        case "contend": Events.WhenNudged(Events.Contend); break;
        case "allocate": Repeat(Events.Allocate); break;
        case "orders": Repeat(Sites.OrdersAndNodes); break;
        case "buffers": Repeat(Sites.BuffersAndNodes); break;
        case "job": Sites.Job(int.Parse(arguments[1])); break;
        case "library-job": LibraryJob.Run(int.Parse(arguments[1]), int.Parse(arguments[2])); break;
        case "collect-forever": Sites.CollectForever(); break;
        case "throw-once": Sites.ThrowOnce(); break;
        case "throw-forever": Repeat(Events.Throw); break;
        case "wait-forever": Sites.WaitForever(); break;
        case "renamed": Repeat(Sites.Renamed); break;
        case "in-library": Sites.WaitInLibrary(arguments[1]); break;
        case "statements": Repeat(Inlined.Statements); break;
        case "nothing": break;
        case "threads": Events.NamedThreads(); break;
        case "deadlock": Locks.Deadlock(); break;
        case "mixed-deadlock": Locks.MixedDeadlock(); break;
        case "waits": Locks.Waits(); break;
        case "handover": Locks.Handover(); break;
#if WEB
        case "starve": Web.Starve(); break;
        case "serve": Web.Serve(arguments[1]); break;
#endif
        case "gauge": Gauge.Report(); break;
        default: return 2;
      }
      return 0;
    }
  }

  // Parse takes 60% of the time, Render 30% and Store 10%. Each round waits for the last, whatever the alignment.
  public static class Split {
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Spin(long rounds) {
      long value = Program.Sink | 3;
      for (long round = 0; round < rounds; ++round) value = value * value * value * value * value; // line of the loop
      return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static void Parse() { Program.Sink += Spin(60000); }
    [MethodImpl(MethodImplOptions.NoInlining)] static void Render() { Program.Sink += Spin(30000); }
    [MethodImpl(MethodImplOptions.NoInlining)] static void Store() { Program.Sink += Spin(10000); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Serve() {
      Parse(); // line of the call
      Render();
      Store();
      ++Program.Sink;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ServeFor(int milliseconds) {
      Bridge.Ready();
      for (var watch = System.Diagnostics.Stopwatch.StartNew(); watch.ElapsedMilliseconds < milliseconds;) Serve();
    }
  }

  // As tests/bench/gauge.c.
  public static class Gauge {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Measure() {
      long shortestLoss = System.Diagnostics.Stopwatch.Frequency / 1000000;
      long start = System.Diagnostics.Stopwatch.GetTimestamp(), last = start, lost = 0;
      for (int nudges = 0; !Bridge.Finishing;) {
        long time = System.Diagnostics.Stopwatch.GetTimestamp();
        if (time - last > shortestLoss) lost += time - last;
        last = time;
        if (Bridge.Nudges == nudges) continue;
        nudges = Bridge.Nudges;
        start = time;
        lost = 0;
      }
      return (double)lost / (last - start);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static unsafe double Descend(int levels) {
      byte* locals = stackalloc byte[352];
      locals[0] = 0;
      return (levels > 0 ? Descend(levels - 1) : Measure()) + locals[0];
    }

    public static void Report() {
      Bridge.Ready();
      Console.WriteLine(Descend(20).ToString("F6", System.Globalization.CultureInfo.InvariantCulture));
    }
  }
}
