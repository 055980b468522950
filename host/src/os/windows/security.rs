//! An access list that lets in this user and the system, and nobody else.

use std::{io, ptr};

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{check, owned, wide};

pub struct Private(pub SECURITY_ATTRIBUTES);

impl Private {
    pub fn new() -> io::Result<Self> {
        // Protected from what a parent folder allows, and passed on to files and folders.
        let text = wide(format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", user_sid()?));
        let mut descriptor = ptr::null_mut();
        // SAFETY: the text outlives the call, and `drop` frees what that allocates.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                &mut 0,
            )
        })?;
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        Ok(Self(SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: descriptor, bInheritHandle: 0 }))
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        // SAFETY: the system allocated it for us, and this is its last use.
        unsafe { LocalFree(self.0.lpSecurityDescriptor) };
    }
}

fn user_sid() -> io::Result<String> {
    // Room for a `TOKEN_USER` and the longest SID after it.
    let (mut token, mut user, mut text) = (ptr::null_mut(), [0usize; 16], ptr::null_mut());
    // SAFETY: each call writes only to the place that it is given. The SID lies within `user`, and its text
    // ends in a NUL and is ours to free.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let _closed_on_return = owned(token)?;
        check(GetTokenInformation(token, TokenUser, user.as_mut_ptr().cast(), size_of_val(&user) as u32, &mut 0))?;
        check(ConvertSidToStringSidW((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let units: Vec<u16> = (0..).map(|index| *text.add(index)).take_while(|&unit| unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}
