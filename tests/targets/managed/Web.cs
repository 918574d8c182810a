// An ASP.NET Core server whose handler blocks on a task, and more clients than its pool has threads.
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

    public static void Starve() {
      WebApplicationBuilder builder = WebApplication.CreateBuilder();
      builder.Logging.ClearProviders();
      WebApplication server = builder.Build();
      server.Urls.Add("http://127.0.0.1:0");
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
