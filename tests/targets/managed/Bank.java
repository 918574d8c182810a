import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;

// A server whose transfers lock two accounts in the order of the request, and its own clients.
public class Bank {
  static class Account {
    long cents;
  }

  static final Map<String, Account> accounts = new HashMap<>();

  static {
    accounts.put("alice", new Account());
    accounts.put("bob", new Account());
  }
  static final Phaser audit = new Phaser(2);
  static final List<Socket> clients = new ArrayList<>();

  static void transfer(Account from, Account to) {
    synchronized (from) {
      audit.arriveAndAwaitAdvance();
      synchronized (to) {
        from.cents--;
        to.cents++;
      }
    }
  }

  static long balance(Account account) {
    synchronized (account) {
      return account.cents;
    }
  }

  static void handle(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getPath().split("/");
    if (path[1].equals("transfer")) transfer(accounts.get(path[2]), accounts.get(path[3]));
    exchange.getResponseHeaders().add("Balance", Long.toString(balance(accounts.get(path[2]))));
    exchange.sendResponseHeaders(204, -1);
  }

  static void request(HttpServer server, String path) throws IOException {
    Socket client = new Socket(InetAddress.getLoopbackAddress(), server.getAddress().getPort());
    client.getOutputStream().write(("GET " + path + " HTTP/1.1\r\nHost: bank\r\n\r\n").getBytes());
    clients.add(client);
  }

  public static void main(String[] arguments) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    AtomicInteger count = new AtomicInteger();
    server.setExecutor(
        Executors.newFixedThreadPool(12, work -> new Thread(work, "bank-http-worker-" + count.incrementAndGet())));
    server.createContext("/", Bank::handle);
    server.start();
    request(server, "/transfer/alice/bob");
    request(server, "/transfer/bob/alice");
    while (audit.getPhase() == 0) Thread.yield();
    for (int index = 0; index < 16; index++) request(server, index % 2 == 0 ? "/balance/alice" : "/balance/bob");
    System.out.println("ready");
  }
}
