"""Frames and interfaces for driving a switch from outside. It needs root, and a namespace of its own."""

import contextlib
import ctypes
import os
import socket
import struct
import subprocess

CLONE_NEWNET = 0x40000000
ETH_P_ALL = 3
SO_RCVBUFFORCE = 33
SOL_PACKET = 263
PACKET_QDISC_BYPASS = 20
PACKET_IGNORE_OUTGOING = 23


@contextlib.contextmanager
def own_network():
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/self/ns/net") as home:
        if libc.unshare(CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        try:
            with contextlib.suppress(OSError), open("/proc/sys/net/ipv6/conf/default/disable_ipv6", "w") as file:
                file.write("1")
            yield
        finally:
            libc.setns(home.fileno(), CLONE_NEWNET)


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def veth(a, b, mtu=1500):
    ip(f"link add name {a} mtu {mtu} type veth peer name {b} mtu {mtu}")
    ip(f"link set dev {a} up")
    ip(f"link set dev {b} up")


def packet_socket(interface):
    opened = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    opened.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
    opened.setsockopt(SOL_PACKET, PACKET_QDISC_BYPASS, 1)
    opened.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    opened.bind((interface, ETH_P_ALL))
    opened.settimeout(30)
    return opened


def mac(number):
    return bytes([2, 0, 0, 0, 0, number])


def checksum(header):
    total = sum(struct.unpack(f"!{len(header) // 2}H", header))
    return ~(total % 0xFFFF or 0xFFFF) & 0xFFFF


def udp(source, destination, size=1000, tos=26 << 2 | 2, port=1000, to_mac=None):
    """From host number `source` to `destination`. The size is the frame's, without its FCS."""
    header = struct.pack("!BBHIBBH8B", 0x45, tos, size - 14, 0x4000, 64, 17, 0,
                         10, 0, 0, source, 10, 0, 0, destination)
    header = header[:10] + struct.pack("!H", checksum(header)) + header[12:]
    frame = (to_mac or mac(destination)) + mac(source) + b"\x08\x00" + header
    return (frame + struct.pack("!4H", port, 2000, size - 34, 0)).ljust(size, b"\0")


def pause(source, priority, quanta):
    times = [quanta if p == priority else 0 for p in range(8)]
    body = struct.pack("!11H", 0x8808, 0x0101, 1 << priority, *times)
    return (bytes.fromhex("0180c2000001") + source + body).ljust(60, b"\0")
