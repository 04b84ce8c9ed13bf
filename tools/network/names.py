"""The gateway's name server. It never asks another, so no name leaves the sandbox through it."""

from collections.abc import Callable

import dns.exception
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset


def answer(question: bytes, address_of: Callable[[str], str | None]) -> bytes | None:
    """`address_of` gives the IPv4 address at which the gateway stands in for a name, or None."""
    try:
        query = dns.message.from_wire(question)
        response = dns.message.make_response(query, recursion_available=True)
        (asked,) = query.question
    except (dns.exception.DNSException, ValueError):
        return None
    wants_an_address = asked.rdtype in (dns.rdatatype.A, dns.rdatatype.AAAA)
    name = asked.name.to_text(omit_final_dot=True).lower()
    address = address_of(name) if wants_an_address else None
    if address is None:
        response.set_rcode(dns.rcode.NXDOMAIN)
    elif asked.rdtype == dns.rdatatype.A:
        response.answer.append(dns.rrset.from_text(asked.name, 60, "IN", "A", address))
    return response.to_wire()
