import socket

from support import branches, entity, eventually, observations, observe


def names(server):
    return [tool["name"] for tool in server.request("tools/list")["tools"]]


def test_a_server_pulls_at_start_and_later_and_pushes_after_writes_and_at_exit(pair, hub, serve):
    one, two = pair
    observe(two.main, "Alice", "Before the start")
    two.run("sync")
    one.run("config", "set", "sync.auto", "on")
    one.run("config", "set", "sync.interval", "0.5")
    server = serve("--dir", one.store.root)
    eventually(lambda: "Before the start" in str(server.call("read_graph")))
    observe(two.main, "Alice", "Later")
    two.run("sync")
    eventually(lambda: "Later" in str(server.call("read_graph")))
    server.close()

    one.run("config", "set", "sync.auto", "off")
    one.run("config", "set", "sync.interval", "1000")
    server = serve("--dir", one.store.root, "--sync")
    for name in ("Bob", "Carol"):
        server.call("create_entities", entities=[entity(name)])
        eventually(lambda: branches(hub)["gitmem/main"] == one.main.tip)
    server.call("create_entities", entities=[entity("Last")])
    server.close()
    assert branches(hub)["gitmem/main"] == one.main.tip


def test_calls_go_on_while_a_remote_hangs(replica, serve):
    one = replica("one")
    one.run("config", "set", "network.timeout", "1000")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        one.run("remote", "add", "origin", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        server = serve("--dir", one.store.root, "--sync")
        server.start_call("sync_memory")
        with silent.accept()[0], silent.accept()[0]:
            server.call("create_entities", entities=[entity("Alice")])
            assert server.call("read_graph")["entities"]
            assert server.close() == 0

    assert observations(one.main) == {"Alice": []}


def test_the_tool_is_listed_once_there_is_a_remote(replica, hub, serve):
    one = replica("one")
    server = serve("--dir", one.store.root)
    assert "sync_memory" not in names(server)
    assert "no remote" in server.error("sync_memory")
    one.run("remote", "add", "origin", hub)
    assert "sync_memory" in names(server)

    server.start_call("create_entities", entities=[entity("Alice")])
    (result,) = server.call("sync_memory")["results"]
    assert (result["scope"], result["sent"]) == ("main", 2)
    assert branches(hub) == {"gitmem/main": one.main.tip}
