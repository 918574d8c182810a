// ASP.NET Core servers.
#if WEB
using System;
using System.Collections.Generic;
using System.Linq;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace Shop {
  public static class Web {
    static async Task<int> FetchRateAsync() {
      await Task.Delay(TimeSpan.FromHours(1));
      return 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string GetQuote() { return FetchRateAsync().Result.ToString(); }

    static WebApplication OnLoopback() {
      WebApplicationBuilder builder = WebApplication.CreateBuilder();
      builder.Logging.ClearProviders();
      WebApplication server = builder.Build();
      server.Urls.Add("http://127.0.0.1:0");
      return server;
    }

    public record Line(int Id, string Name, decimal Price);

    static async Task<List<Line>> ListOrders(int count) {
      await Task.Yield();
      return Enumerable.Range(0, count).Select(id => new Line(id, "item " + id, id * 1.25m))
          .OrderByDescending(line => line.Price % 7).ToList();
    }

    // Writes its address to that file.
    public static void Serve(string file) {
      WebApplication server = OnLoopback();
      server.MapGet("/orders/{count}", ListOrders);
      server.Start();
      System.IO.File.WriteAllText(file, server.Urls.First() + "/orders/20");
      Bridge.Ready();
      while (!Bridge.Finishing) Thread.Sleep(50);
    }

    // Its handler blocks on a task, and it has more clients than its pool has threads.
    public static void Starve() {
      WebApplication server = OnLoopback();
      server.MapGet("/quote", GetQuote);
      server.Start();
      int workers = Math.Max(12, Environment.ProcessorCount);
      ThreadPool.SetMaxThreads(workers, workers);
      ThreadPool.SetMinThreads(workers, workers);
      var clients = new List<TcpClient>();
      while (clients.Count < 3 * workers) {
        clients.Add(new TcpClient("127.0.0.1", new Uri(server.Urls.First()).Port));
        clients.Last().Client.Send(Encoding.ASCII.GetBytes("GET /quote HTTP/1.1\r\nHost: shop\r\n\r\n"));
      }
      Bridge.Ready();
      while (!Bridge.Finishing) Thread.Sleep(50);
      GC.KeepAlive(clients);
    }
  }
}
#endif
