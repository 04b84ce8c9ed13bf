def unpaid(invoices, payments):
    """Return the ids of the invoices that no payment settles, in their original order.

    Invoices are (id, customer, cents) tuples and payments are (customer, cents) tuples. A payment
    settles the first open invoice with its customer and amount, if there is one.
    """
    remaining = list(invoices)
    for customer, cents in payments:
        for position, invoice in enumerate(remaining):
            if invoice[1] == customer and invoice[2] == cents:
                del remaining[position]
                break
    return [invoice[0] for invoice in remaining]
