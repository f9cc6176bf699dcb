package main

func Example() {
	main()
	// Output:
	// {"action": "read", "customer": 7}
	//   -> "payments go to NL-1001"
	// {"action": "read", "customer": 8}
	//   -> the call is outside the grant's scope
	// {"action": "pay", "customer": 7, "amount": 40}
	//   -> "paid 40 to NL-1001"
	// {"action": "pay", "customer": 7, "amount": "5000"}
	//   -> invalid request
	// {"action": "change-beneficiary", "customer": 7, "beneficiary": "XX-666"}
	//   finance is asked: change-beneficiary on customer/7, to refund order 88
	//   -> rejected
	// {"action": "change-beneficiary", "customer": 7, "beneficiary": "NL-2002"}
	//   finance is asked: change-beneficiary on customer/7, to refund order 88
	//   approved by bob
	//   approved by carol
	//   -> "payments now go to NL-2002"
	// {"action": "pay", "customer": 7, "amount": 2500}
	//   finance is asked: pay on customer/7, to refund order 88
	//   approved by bob
	//   -> "paid 2500 to NL-2002"
	// {"action": "pay", "customer": 7, "amount": 9000}
	//   -> over budget
	// {"action": "pay", "customer": 7, "amount": 60}
	//   -> the call may or may not have happened
	// {"action": "pay", "customer": 7, "amount": 60}
	//   -> "paid 60 to NL-2002"
	// {"action": "read", "customer": 7}
	//   -> revoked
	// The service made 4 changes.
}
